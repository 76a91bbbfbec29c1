# A comment, which is encrypted too.
apiVersion: v1
kind: Secret
metadata:
    name: cloud
    labels:
        team: "yes"
immutable: false
stringData:
    #ENC[AES256_GCM,data:7wVSgAsSUKSh,iv:GKQHiu58xoLmGmDj8deutE3OyH8gz4saZAOZDe71hj8=,tag:ABtwtE0ikih/u3d1LGpxcA==,type:comment]
    password: ENC[AES256_GCM,data:prNUX9CLjOlhpLbPotA=,iv:pex7t1+T2azVbIrQsF62qN3h9Qun266qqWg51hRcYtE=,tag:NjA0OyNEQCUOwrQwvsisIg==,type:str]
    empty: ""
    config: ENC[AES256_GCM,data:wJzjjMXeBEE9Hup3YtyqEjk=,iv:ygbZskWXvpkWiaRiV4kIKBYstEd4tldItG7jR5zyZ00=,tag:dOT0+JI+2tQx9H8W1jwFLg==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBVNWc2TjY3bzZPaEJxSTM0
            Y0doSnVqTlczUmhvd3JuTy9TRHF0eVJUUkVnCmNtM25nK2k5T3M1cEtaZXhPajRS
            VDUrSjdXTU1lblc2QWwvRHVMOGxpUU0KLS0tIFBwWkZoWXhxbEpGU3hVSXM3cUR5
            ZE1RRVdiOXJXcEtuc0ZIL2cwTHVoMkEKa0djXr2+o+dY7r8rKHMSNcPcpNHrnoT3
            vRqj6hpFXE4Md3pcPy7hSRwWGrM480JSJOOijMqPqNFPxh22dHNiUg==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1t2qs3pmtx2zfeln8za7q9dmeq6dhxp6ahm5e6fxcvm25cdj4l9asu2knpx
    encrypted_regex: ^(data|stringData)$
    lastmodified: "2026-12-26T05:00:02Z"
    mac: ENC[AES256_GCM,data:kt8wV5hy1JebpQe3W3EncE+T8jdB+3qXSn/ApUeyQzD8od5f0HYMXSD5/1sH43WYI27EhVaCfS88NAS6ri19IBgZjFpjaDsMtb9Dn9wo/d9oGLFhYdm5N9mC8MHQ8daMP+xEv5hPpHrpxx3O6FnAdCwkhn1sp1bDECH55ArMfQc=,iv:cXeP2ccp91QIwUBHYY3xM5JUWPaffmMOS2LsBepXSYw=,tag:EG4jfuMQgajyNObcrvdu6g==,type:str]
    version: 3.13.2
---
apiVersion: v1
kind: Secret
metadata:
    name: second
    finalizers:
        # In a list.
        - example.com/keep
data:
    token: ENC[AES256_GCM,data:sa+9tKT1v23n5DWhmBxvng==,iv:DEor4hp8KdVKYDgzCGkQsmZUS/8fPWp9+nEVkghRBmk=,tag:g0Zd2beTGIJkG8OJICU2Fg==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBVNWc2TjY3bzZPaEJxSTM0
            Y0doSnVqTlczUmhvd3JuTy9TRHF0eVJUUkVnCmNtM25nK2k5T3M1cEtaZXhPajRS
            VDUrSjdXTU1lblc2QWwvRHVMOGxpUU0KLS0tIFBwWkZoWXhxbEpGU3hVSXM3cUR5
            ZE1RRVdiOXJXcEtuc0ZIL2cwTHVoMkEKa0djXr2+o+dY7r8rKHMSNcPcpNHrnoT3
            vRqj6hpFXE4Md3pcPy7hSRwWGrM480JSJOOijMqPqNFPxh22dHNiUg==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1t2qs3pmtx2zfeln8za7q9dmeq6dhxp6ahm5e6fxcvm25cdj4l9asu2knpx
    encrypted_regex: ^(data|stringData)$
    lastmodified: "2026-12-26T05:00:02Z"
    mac: ENC[AES256_GCM,data:kt8wV5hy1JebpQe3W3EncE+T8jdB+3qXSn/ApUeyQzD8od5f0HYMXSD5/1sH43WYI27EhVaCfS88NAS6ri19IBgZjFpjaDsMtb9Dn9wo/d9oGLFhYdm5N9mC8MHQ8daMP+xEv5hPpHrpxx3O6FnAdCwkhn1sp1bDECH55ArMfQc=,iv:cXeP2ccp91QIwUBHYY3xM5JUWPaffmMOS2LsBepXSYw=,tag:EG4jfuMQgajyNObcrvdu6g==,type:str]
    version: 3.13.2
