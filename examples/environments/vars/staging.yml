---
cidr: 192.168.60.0/24
disk_size: 1
web_servers: 1
protected: []
