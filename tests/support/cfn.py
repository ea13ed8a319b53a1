"""Short ways to write CloudFormation templates."""

import email


def cfn(outputs: dict | None = None, parameters: dict | None = None, **resources: dict) -> dict:
    return {
        "AWSTemplateFormatVersion": "2010-09-09",
        "Parameters": parameters or {},
        "Resources": resources,
        "Outputs": {name: {"Value": value} for name, value in (outputs or {}).items()},
    }


def aws(kind: str, **properties) -> dict:
    given = {key: value for key, value in properties.items() if value is not None}
    return {"Type": kind if kind.startswith("OS::") else f"AWS::{kind}", "Properties": given}


def ref(name: str) -> dict:
    return {"Ref": name}


def att(name: str, attribute: str) -> dict:
    return {"Fn::GetAtt": [name, attribute]}


def pairs(**values) -> list[dict]:
    return [{"Key": key, "Value": value} for key, value in values.items()]


def instance(**properties) -> dict:
    return aws("EC2::Instance", **{"ImageId": "cirros", "InstanceType": "m1.tiny"} | properties)


def launch(**properties) -> dict:
    return instance(**properties) | {"Type": "AWS::AutoScaling::LaunchConfiguration"}


def fleet(config: dict | None = None, rolling: dict | None = None, **properties) -> dict:
    """`Group` of two to begin with, its `Launch`, and the policy `Up`."""
    defaults = {"AvailabilityZones": ["nova"], "LaunchConfigurationName": ref("Launch"), "MinSize": "2", "MaxSize": "5"}
    policy = {} if rolling is None else {"UpdatePolicy": {"AutoScalingRollingUpdate": rolling}}
    return cfn(
        Launch=config or launch(),
        Group=aws("AutoScaling::AutoScalingGroup", **defaults | properties) | policy,
        Up=aws(
            "AutoScaling::ScalingPolicy",
            AutoScalingGroupName=ref("Group"),
            AdjustmentType="ChangeInCapacity",
            ScalingAdjustment="1",
        ),
        outputs={"addresses": att("Group", "InstanceList")},
    )


def vpc(**web) -> dict:
    """One of each EC2 type. `Web` is on the public subnet `Front`, and `Db` on `Back`. `web` changes the former."""
    ssh = {"IpProtocol": "tcp", "FromPort": "22", "ToPort": "22", "CidrIp": "10.1.0.0/16"}
    ping = {"IpProtocol": "icmp", "FromPort": "-1", "ToPort": "-1", "CidrIp": "10.2.0.0/16"}
    sql = {"IpProtocol": "tcp", "FromPort": 5432, "ToPort": 5432, "SourceSecurityGroupId": ref("Outer")}
    defaults = {
        "NetworkInterfaces": [{"NetworkInterfaceId": ref("Nic"), "DeviceIndex": "0"}],
        "Tags": pairs(role="web"),
    }
    routed = {"DependsOn": ["Attach", "Routed"]}
    return cfn(
        Vpc=aws("EC2::VPC", CidrBlock="10.9.0.0/16"),
        Front=aws("EC2::Subnet", VpcId=ref("Vpc"), CidrBlock="10.9.1.0/24", AvailabilityZone="nova"),
        Back=aws("EC2::Subnet", VpcId=ref("Vpc"), CidrBlock="10.9.2.0/24"),
        Gateway=aws("EC2::InternetGateway"),
        Attach=aws("EC2::VPCGatewayAttachment", VpcId=ref("Vpc"), InternetGatewayId=ref("Gateway")),
        Table=aws("EC2::RouteTable", VpcId=ref("Vpc")),
        Routed=aws("EC2::SubnetRouteTableAssociation", RouteTableId=ref("Table"), SubnetId=ref("Front")),
        Outer=aws("EC2::SecurityGroup", GroupDescription="outer", SecurityGroupIngress=[ssh, ping]),
        Inner=aws(
            "EC2::SecurityGroup", GroupDescription="inner", SecurityGroupIngress=[sql], SecurityGroupEgress=[ssh]
        ),
        Nic=aws("EC2::NetworkInterface", SubnetId=ref("Front"), PrivateIpAddress="10.9.1.7", GroupSet=[ref("Outer")]),
        Web=instance(**defaults | web),
        Ip=aws("EC2::EIP"),
        Public=aws("EC2::EIPAssociation", EIP=ref("Ip"), InstanceId=ref("Web")) | routed,
        Disk=aws("EC2::Volume", AvailabilityZone=att("Web", "AvailabilityZone"), Size="1", Tags=pairs(use="web")),
        Mount=aws("EC2::VolumeAttachment", InstanceId=ref("Web"), VolumeId=ref("Disk"), Device="/dev/vdb"),
        Data=aws("EC2::Volume", AvailabilityZone="nova", Size=2),
        Db=instance(
            SubnetId=ref("Back"),
            SecurityGroupIds=[ref("Inner")],
            Tags=pairs(role="db"),
            Volumes=[{"VolumeId": ref("Data"), "Device": "/dev/vdb"}],
        ),
        outputs={
            "web": ref("Web"),
            "private": att("Web", "PrivateIp"),
            "public": att("Web", "PublicIp"),
            "zone": att("Web", "AvailabilityZone"),
            "subnet_zone": att("Front", "AvailabilityZone"),
            "nic": att("Nic", "PrivateIpAddress"),
            "elastic": ref("Ip"),
            "allocation": att("Ip", "AllocationId"),
        },
    )


def parts_of(user_data: str) -> list[str]:
    parts = (part for part in email.message_from_string(user_data).walk() if not part.is_multipart())
    return [part.get_payload(decode=True).decode() for part in parts]
