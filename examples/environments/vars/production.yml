---
cidr: 192.168.70.0/24
disk_size: 2
web_servers: 2
protected: [disk]
