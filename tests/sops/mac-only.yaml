# A comment, which is encrypted too.
apiVersion: v1
kind: Secret
metadata:
    name: cloud
    labels:
        team: "yes"
immutable: false
stringData:
    #ENC[AES256_GCM,data:PP5/Q+UIRC5W,iv:4QBGM0+928gniaT6KRNtv5UVjDITQjUk8OMGmEHGHPg=,tag:ogRgsBXtDK8Tb8SMNiQTCw==,type:comment]
    password: ENC[AES256_GCM,data:HmmWIaggNWQl5Lt/G38=,iv:5M8l4Lx7v2BJyijkjGIuSqLNKPfbPquAynCWzFEQqbU=,tag:on+z99tidM40fQtlWTmj2w==,type:str]
    empty: ""
    config: ENC[AES256_GCM,data:OE1Ht9LrU1tBAzKgIbn54cQ=,iv:huBw94tqM0BX8tsUBr95uC5Kq74fOTHanQhYDOiQNbc=,tag:Upf50cwUFdFABI0OkLQRFA==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSA4WmovZU9ZKzZ2K3RWb1FJ
            S2VzRExMYktWLzNIeFJCNnVMMGM4ektJYzBzCmtUWWhLWndJbDBMU2lMSncrU1hW
            UVpVZzFIajMrajdzMGc0OURDREE0OFkKLS0tIEE0OFVoeHZsanZweGtaanZVQm9H
            bExwYVE4NUYvLzNoSG9yRDBYUEpBNkEKcNyfafi/YrmNc0kEayUDuaJguzQSdukM
            PhqzfRZF2q/ljX9M1MfecgU5obs+xojcMoz4Zprk4rg26hIAVrHzKg==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1t2qs3pmtx2zfeln8za7q9dmeq6dhxp6ahm5e6fxcvm25cdj4l9asu2knpx
    encrypted_regex: ^(data|stringData)$
    lastmodified: "2026-12-26T05:00:02Z"
    mac: ENC[AES256_GCM,data:yMV6u1HNR1O45Y2qIXhKYiTFmV3e+CLHHkz1LuXmhkShJ8N400BmPuK84/n3KfCJEXFPxWiMdaZeJux2Q390Gi1hiNccYfrsJMqb7+yxlNPhrYrS013jbs4PCyTvh848e1gyzhCwf1i+i1h3g4G4UwijUHKaCGhuHGpU9YiF5Ig=,iv:+F/HSIC7DWsEijR/zo8TX+UZZ8bewa8orjkTE6kNv4M=,tag:F+Zor4tnp4/Nyoouk4R7HQ==,type:str]
    mac_only_encrypted: true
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
    token: ENC[AES256_GCM,data:Icjrwh11pjrXP2cq6nwk1A==,iv:/sZW8g5K88R+QyldeiU102zQ9xzOYAGS/LIRjDHSMRY=,tag:muVPR57zP/FgrS92EypJXw==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSA4WmovZU9ZKzZ2K3RWb1FJ
            S2VzRExMYktWLzNIeFJCNnVMMGM4ektJYzBzCmtUWWhLWndJbDBMU2lMSncrU1hW
            UVpVZzFIajMrajdzMGc0OURDREE0OFkKLS0tIEE0OFVoeHZsanZweGtaanZVQm9H
            bExwYVE4NUYvLzNoSG9yRDBYUEpBNkEKcNyfafi/YrmNc0kEayUDuaJguzQSdukM
            PhqzfRZF2q/ljX9M1MfecgU5obs+xojcMoz4Zprk4rg26hIAVrHzKg==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1t2qs3pmtx2zfeln8za7q9dmeq6dhxp6ahm5e6fxcvm25cdj4l9asu2knpx
    encrypted_regex: ^(data|stringData)$
    lastmodified: "2026-12-26T05:00:02Z"
    mac: ENC[AES256_GCM,data:yMV6u1HNR1O45Y2qIXhKYiTFmV3e+CLHHkz1LuXmhkShJ8N400BmPuK84/n3KfCJEXFPxWiMdaZeJux2Q390Gi1hiNccYfrsJMqb7+yxlNPhrYrS013jbs4PCyTvh848e1gyzhCwf1i+i1h3g4G4UwijUHKaCGhuHGpU9YiF5Ig=,iv:+F/HSIC7DWsEijR/zo8TX+UZZ8bewa8orjkTE6kNv4M=,tag:F+Zor4tnp4/Nyoouk4R7HQ==,type:str]
    mac_only_encrypted: true
    version: 3.13.2
