#ENC[AES256_GCM,data:iccTAjXFdE7JKNbhym4ZiWfBd/OBsXFhhrU08s+zk1MjDVk=,iv:wHDJMlrOArGY9pX0/nuYl0cWNRotnhg3xOqfA+q3Zps=,tag:61rFCle/WoqQy8n8vylaAA==,type:comment]
apiVersion: ENC[AES256_GCM,data:Elk=,iv:2ndJprUf8c9UPcHiEsgTk3Zyf+QAB5HHRFVBjCAAjNo=,tag:YLCSXWWUrkn6qXIZC0yI7A==,type:str]
kind: ENC[AES256_GCM,data:/nDFH/nc,iv:/gPcI0Yctxwr8j+t10GPBk/cfwqnbBtunbdsHxgIlmY=,tag:uA0kV4NmyQvg20SMHAUcSQ==,type:str]
metadata:
    name: ENC[AES256_GCM,data:5Q39yxQ=,iv:kp6eH37KsnoRXgTDIfKppRnKsi6UXsvCWp5ihvFDewg=,tag:I8WYCt1Y5BMbDQJjk5AOVA==,type:str]
    labels:
        team: ENC[AES256_GCM,data:3HPL,iv:/4Ty/LyXrcE9uLSv37GF7bJykjP0OUUeKnS1CRe4Mkw=,tag:TMl7HcIjro16AfIzbV28Ow==,type:str]
immutable: ENC[AES256_GCM,data:noYElds=,iv:iT7oThjM4FuPaoqbJ1bThB1pmRpgrqyh9UEo2i7esb0=,tag:kB2L+zA8x5JDCVGJzDaQIg==,type:bool]
stringData:
    #ENC[AES256_GCM,data:QZMWPmr+x4Y9,iv:vCnxGCh/899SX04W/YTF8k0F4kS1mI6dHCH34sqIvsI=,tag:5J43nOz2msyZ8Z7jzkKphQ==,type:comment]
    password: ENC[AES256_GCM,data:LnMg8Ow7SUFNmNvBHXc=,iv:O7pGma/k1xtHNUpqu2mjajtg1zlj2lPWkDQqgKuEduE=,tag:xSKjpxKhyFgiu4kg33+Hxw==,type:str]
    empty: ""
    config: ENC[AES256_GCM,data:iJQpyMyE4qhKIgbGI2IKaZE=,iv:AG0ZZ/f6clObbgkWl1CgUc8fQJ+tpnRkxIB9+5ADLfU=,tag:EtngJVhw/paOgWbGLG0VBg==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSAvRm9odENIS0xhb2RlVkt5
            Q21HK29GeTUxMjFueGd6VXhuSU9WNkMrdVI4Ck85UUhGWnB2Nk4zdUlKZHJvWHcx
            ay9KK3NCNWEvM2hkeDk4NzFNM3VyU0UKLS0tIEo0ZEczTUl0TnFaUUtMeHRxQWx2
            MVRzS0cwZjkvaDFDbkV2bGFQektjcmMK0tBEuTuyfb0BO68EEYeaoOmYPEwQzzK8
            WwDAt7yO8KmK8OGMXbijpaGYeA59YBQE4/wMbMqmIDpJxwopPCRKLw==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1t2qs3pmtx2zfeln8za7q9dmeq6dhxp6ahm5e6fxcvm25cdj4l9asu2knpx
    lastmodified: "2026-12-26T05:00:02Z"
    mac: ENC[AES256_GCM,data:RAnJuyGuSljP1VZUflP/vES9DPMdtPv+HDDP1n/6HhcOJXC7WuAblZ92zKUSCHajHEPDmmkgZ2kI/iuh/qAllLsxySVQj0INq2dtbKNurzIQUl1KCJFwLRvVDpCqLypljhdVM4zDjHlgT2zTbi4T/pYK96aC6B+Mg1dNlFmppGQ=,iv:mzsgEP0w7Ir/OUDOnXJ15mkhsulmEM6gxbA8mYykD4A=,tag:t8DvucVLiTyL8zJ/OCIyUw==,type:str]
    unencrypted_suffix: _unencrypted
    version: 3.13.2
---
apiVersion: ENC[AES256_GCM,data:YO8=,iv:MZiat8tBjmycv3mKZXrW8038oGVP20uqTn4js1tkGT8=,tag:whYpFS0VsnDl5JzCQrzW3g==,type:str]
kind: ENC[AES256_GCM,data:FstrmMxo,iv:z9L0cYsvF0vjUFF0b8VrvbJYA7YBUhzppSOlJBV6BfA=,tag:MY+4YYiRzAsBIDfM6xpRZw==,type:str]
metadata:
    name: ENC[AES256_GCM,data:UpRwrwpl,iv:QtUHuLa6j3Dnw8egDPaNmxXAHrnpwreOltj/T5i238U=,tag:eLTAu0UfU7D4m6Xs40PURQ==,type:str]
    finalizers:
        - ENC[AES256_GCM,data:wiHbdpaak7y7RBw=,iv:M0AyfeAnr8pJhxH3wlIg9T05uZSXjNjYV9uJtHESHUo=,tag:H7VQnanp4xm2XIgntYd6/Q==,type:comment]
        - ENC[AES256_GCM,data:KBWtcJa7eqVhfxY8TnzyDw==,iv:dgFLcl9Q/KILdOQav+Pc9heGLFtdnylMJP074nmSwJc=,tag:5grR4lkVmNqewomLE/ZYiA==,type:str]
data:
    token: ENC[AES256_GCM,data:BT2AzNBQcKjvcw+gXyqlCw==,iv:rs261tlLRWzGqq9TiyyrAvw92ZukYEWupaNy/sye0Sw=,tag:s8zG3Oyro/y8knmUQJ4lDw==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSAvRm9odENIS0xhb2RlVkt5
            Q21HK29GeTUxMjFueGd6VXhuSU9WNkMrdVI4Ck85UUhGWnB2Nk4zdUlKZHJvWHcx
            ay9KK3NCNWEvM2hkeDk4NzFNM3VyU0UKLS0tIEo0ZEczTUl0TnFaUUtMeHRxQWx2
            MVRzS0cwZjkvaDFDbkV2bGFQektjcmMK0tBEuTuyfb0BO68EEYeaoOmYPEwQzzK8
            WwDAt7yO8KmK8OGMXbijpaGYeA59YBQE4/wMbMqmIDpJxwopPCRKLw==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1t2qs3pmtx2zfeln8za7q9dmeq6dhxp6ahm5e6fxcvm25cdj4l9asu2knpx
    lastmodified: "2026-12-26T05:00:02Z"
    mac: ENC[AES256_GCM,data:RAnJuyGuSljP1VZUflP/vES9DPMdtPv+HDDP1n/6HhcOJXC7WuAblZ92zKUSCHajHEPDmmkgZ2kI/iuh/qAllLsxySVQj0INq2dtbKNurzIQUl1KCJFwLRvVDpCqLypljhdVM4zDjHlgT2zTbi4T/pYK96aC6B+Mg1dNlFmppGQ=,iv:mzsgEP0w7Ir/OUDOnXJ15mkhsulmEM6gxbA8mYykD4A=,tag:t8DvucVLiTyL8zJ/OCIyUw==,type:str]
    unencrypted_suffix: _unencrypted
    version: 3.13.2
