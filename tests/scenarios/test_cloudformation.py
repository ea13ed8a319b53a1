"""CloudFormation's types make what they make in Heat, and then behave as OpenStack's own do."""

import json

import pytest

from tests.scenarios.test_adopt import Heat
from tests.support import hot
from tests.support.cfn import att, aws, cfn, fleet, instance, launch, pairs, parts_of, ref, vpc
from tests.support.project import until
from tests.support.signals import containers

INIT = {"AWS::CloudFormation::Init": {"config": {"files": {"/etc/motto": {"content": ref("Motto")}}}}}


def by_role(project):
    return {server["metadata"]["role"]: server for server in project.all_servers()}


def ids(project):
    return {server["id"] for server in project.all_servers()}


def layout(project, outputs):
    """The objects and their links, without the names and ids that differ between two builds."""
    cidrs = {subnet["id"]: subnet["cidr"] for subnet in project.network("subnets")}
    groups = {each["id"]: each["description"].split(" [hearth")[0] for each in project.network("security_groups")}
    ports, roles = project.network("ports"), {each["id"]: role for role, each in by_role(project).items()}

    def plugs(device):
        held = (port for port in ports if port["device_id"] == device)
        return sorted(
            (cidrs[ip["subnet_id"]], [groups[id] for id in port["security_groups"]])
            for port in held
            for ip in port["fixed_ips"]
        )

    def rule(each):
        keys = ("direction", "ethertype", "protocol", "port_range_min", "port_range_max", "remote_ip_prefix")
        return " ".join(str(word) for word in (*map(each.get, keys), groups.get(each["remote_group_id"])))

    def own(metadata):
        return {key: value for key, value in metadata.items() if key in ("role", "use")}

    [floating] = project.network("floatingips")
    assert (outputs["elastic"], outputs["allocation"]) == (floating["floating_ip_address"], floating["id"])
    return {
        "routers": sorted(
            (plugs(each["id"]), bool(each["external_gateway_info"])) for each in project.network("routers")
        ),
        "servers": {role: plugs(id) for id, role in roles.items()},
        "rules": {
            groups[each["id"]]: sorted(map(rule, each["security_group_rules"]))
            for each in project.network("security_groups")
            if each["name"] != "default"
        },
        "volumes": sorted(
            (each["size"], own(each["metadata"]), [roles[at["server_id"]] for at in each["attachments"]])
            for each in project.volumes()
        ),
        "floating": floating["fixed_ip_address"],
        "outputs": [roles[outputs["web"]], *map(outputs.get, ("private", "public", "nic", "zone", "subnet_zone"))],
    }


AS_IN_HEAT = {
    "routers": [([("10.9.1.0/24", [])], True), ([("10.9.2.0/24", [])], False)],
    "servers": {"web": [("10.9.1.0/24", ["outer"])], "db": [("10.9.2.0/24", ["inner"])]},
    "rules": {
        "outer": [
            "egress IPv4 None None None None None",
            "egress IPv6 None None None None None",
            "ingress IPv4 icmp None None 10.2.0.0/16 None",
            "ingress IPv4 tcp 22 22 10.1.0.0/16 None",
        ],
        "inner": ["egress IPv4 tcp 22 22 10.1.0.0/16 None", "ingress IPv4 tcp 5432 5432 None outer"],
    },
    "volumes": [(1, {"use": "web"}, ["web"]), (2, {}, ["db"])],
    "floating": "10.9.1.7",
    "outputs": ["web", "10.9.1.7", "10.9.1.7", "10.9.1.7", "nova", "nova"],
}


@pytest.mark.lab_only
def test_heat_builds_the_layout_that_the_others_expect(project):
    """Heat's own attachment fails with "Router None could not be found", so it gets the gateway that it means."""
    template = vpc()
    template["Resources"]["Attach"] = aws("OS::Neutron::RouterGateway", router_id=ref("Table"), network="public")
    assert layout(project, Heat(project).deploy(template)) == AS_IN_HEAT


@pytest.mark.lab_only
def test_adoption_is_refused_by_name(stack, project):
    Heat(project).deploy(cfn(Gateway=aws("EC2::InternetGateway")))
    stack.call("stack_adopt", heat_stack="legacy").failed("AWS::EC2::InternetGateway cannot be adopted")


def test_a_vpc_is_built_as_in_heat_and_its_instances_keep_what_they_have(stack, project):
    made = stack.deploy(vpc()).succeeded()
    assert layout(project, made.outputs) == AS_IN_HEAT
    assert sorted(server["address"] for server in made.returned["servers"]) == ["Db", "Web"]
    stack.deploy(vpc()).unchanged()
    before = project.inventory()
    replaced = stack.deploy(vpc(ImageId="cirros-next"), protect=["Disk", "Data"]).succeeded()
    assert replaced.actions() == {"Web": "replace", "Mount": "update", "Public": "update"}
    stack.call("server_replace", server="Db").succeeded()
    assert layout(project, replaced.outputs) == AS_IN_HEAT
    after = project.inventory()
    assert not set(after.pop("servers")) & set(before.pop("servers")) and after == before
    picture = project.picture()
    stack.deploy(vpc(ImageId="broken")).failed("Web")
    assert project.picture() == picture
    stack.deploy(vpc(ImageId="cirros-next"), protect=[]).succeeded()
    stack.leave_nothing()


def routers(project):
    cidrs = {subnet["id"]: subnet["cidr"] for subnet in project.network("subnets")}
    return sorted(
        (
            [cidrs[port["fixed_ips"][0]["subnet_id"]] for port in project.network("ports", device_id=router["id"])],
            bool(router["external_gateway_info"]),
        )
        for router in project.network("routers")
    )


def test_a_subnet_moves_between_the_router_of_its_vpc_and_a_route_table(stack, project):
    def only(*names):
        return cfn(**{name: vpc()["Resources"][name] for name in ("Vpc", "Front", "Table", *names)})

    on_the_vpc = [([], False), (["10.9.1.0/24"], False)]
    stack.deploy(only()).succeeded()
    assert routers(project) == on_the_vpc
    stack.deploy(only("Routed", "Gateway", "Attach")).succeeded()
    assert routers(project) == [([], False), (["10.9.1.0/24"], True)]
    stack.deploy(only()).succeeded()
    assert routers(project) == on_the_vpc
    stack.leave_nothing()


@pytest.mark.parametrize(
    "end", [{"NetworkInterfaceId": ref("Nic")}, {"InstanceId": ref("Web")}], ids=lambda end: next(iter(end))
)
def test_an_association_by_allocation_id_gives_the_vpc_its_gateway(stack, project, end):
    resources = {name: vpc()["Resources"][name] for name in ("Vpc", "Front", "Outer", "Nic", "Web", "Ip")}
    stack.deploy(
        cfn(**resources, To=aws("EC2::EIPAssociation", AllocationId=att("Ip", "AllocationId"), **end))
    ).succeeded()
    assert [each["fixed_ip_address"] for each in project.network("floatingips")] == ["10.9.1.7"]
    stack.deploy(cfn(**resources)).succeeded()
    assert routers(project) == [(["10.9.1.0/24"], False)]
    stack.leave_nothing()


def test_a_subnet_finds_its_vpc_through_a_parameter_and_says_when_it_has_none(stack, project):
    inner = cfn(parameters={"Vpc": {"Type": "String"}}, Front=vpc()["Resources"]["Front"])

    def around(network):
        return cfn(Vpc=network, Inside={"Type": "inner.yaml", "Properties": {"Vpc": ref("Vpc")}})

    stack.deploy(around(aws("EC2::VPC")), files={"inner.yaml": inner}).succeeded()
    assert routers(project) == [(["10.9.1.0/24"], False)]
    plain = stack.deploy(around(aws("OS::Neutron::Net")), files={"inner.yaml": inner}).succeeded()
    assert "the subnet is on no router" in plain.printed and routers(project) == []
    stack.leave_nothing()


def test_an_elastic_ip_goes_from_one_instance_to_another_and_to_none(stack, project):
    def pointing(name):
        servers = {role: instance(Tags=pairs(role=role)) for role in "AB"}
        return cfn(**servers, Ip=aws("EC2::EIP", InstanceId=name and ref(name)), outputs={"ip": ref("Ip")})

    addresses = set()
    for name in ("A", "B", None):
        addresses.add(stack.deploy(pointing(name)).succeeded().outputs["ip"])
        ports = project.network("ports", device_id=by_role(project)[name]["id"]) if name else [{"id": None}]
        assert [each["port_id"] for each in project.network("floatingips")] == [ports[0]["id"]]
    assert addresses == {each["floating_ip_address"] for each in project.network("floatingips")}
    stack.leave_nothing()


def test_a_rule_without_ports_keeps_its_range_of_addresses(stack, project):
    rule = {"IpProtocol": "-1", "CidrIp": "10.1.0.0/16"}
    stack.deploy(cfn(Rules=aws("EC2::SecurityGroup", GroupDescription="all", SecurityGroupIngress=[rule]))).succeeded()
    [group] = (each for each in project.network("security_groups") if each["name"] != "default")
    inward = [each for each in group["security_group_rules"] if each["direction"] == "ingress"]
    assert [(each["protocol"], each["remote_ip_prefix"]) for each in inward] == [(None, "10.1.0.0/16")]


def test_a_volume_is_not_replaced_for_another_zone(stack):
    stack.deploy(cfn(Disk=aws("EC2::Volume", AvailabilityZone="nova", Size=1))).succeeded()
    moved = stack.deploy(cfn(Disk=aws("EC2::Volume", AvailabilityZone="other", Size=1)))
    assert moved.failed("AvailabilityZone cannot change", "option replace").writes == []


def test_an_instance_takes_a_disk_from_a_snapshot_and_a_server_group_from_its_hints(stack, project):
    cinder = project.cloud.block_storage
    source = cinder.create_volume(size=1)
    until(lambda: cinder.get_volume(source.id).status == "available")
    snapshot = cinder.create_snapshot(volume_id=source.id)
    until(lambda: cinder.get_snapshot(snapshot.id).status == "available")
    disk = {"DeviceName": "vdb", "Ebs": {"SnapshotId": snapshot.id, "VolumeSize": "2"}}
    web = instance(BlockDeviceMappings=[disk], NovaSchedulerHints=pairs(group=ref("Apart")))
    made = stack.deploy(cfn({"group": ref("Apart")}, Apart=aws("OS::Nova::ServerGroup"), Web=web)).succeeded()
    assert set(project.cloud.compute.get_server_group(made.outputs["group"]).member_ids) == ids(project)
    attached = [(each["snapshot_id"], each["size"]) for each in project.volumes() if each["attachments"]]
    assert attached == [(snapshot.id, 2)]
    stack.delete().succeeded()
    until(lambda: [each["id"] for each in project.volumes()] == [source.id])
    cinder.delete_snapshot(snapshot)
    until(lambda: not project.block_storage("snapshots"))
    cinder.delete_volume(source)
    until(lambda: not project.volumes())


def test_hidden_values_stay_hidden_through_a_translation(stack, project):
    hidden = {"tags": pairs(one="s3cret-value"), "key": "s3cret-key", "rules": [{"CidrIp": "10.77.0.0/16"}]}
    template = cfn(
        parameters={name: {"Type": "String" if name == "key" else "Json", "NoEcho": "true"} for name in hidden},
        A=instance(Tags=ref("tags")),
        B=instance(Tags=[{"Key": ref("key"), "Value": ref("A")}]),
        Rules=aws("EC2::SecurityGroup", GroupDescription="-", SecurityGroupIngress=ref("rules")),
    )
    made = stack.start("stack", ("--diff", "-v"), **stack.inputs(template), parameters=hidden).finish().succeeded()
    assert "s3cret" not in made.printed and "10.77" not in made.printed
    [a] = (each["id"] for each in project.all_servers() if each["metadata"].get("one") == "s3cret-value")
    assert a in [each["metadata"].get("s3cret-key") for each in project.all_servers()]
    stack.deploy(template, parameters=hidden).unchanged()


def test_a_bucket_is_a_container(stack, project):
    def bucket(access):
        site = {"IndexDocument": "index.html"}
        made = aws("S3::Bucket", AccessControl=access, WebsiteConfiguration=site, Tags=pairs(Team="web"))
        return cfn(Files=made, outputs={"name": ref("Files"), "url": att("Files", "WebsiteURL")})

    outputs = stack.deploy(bucket("PublicRead")).succeeded().outputs
    assert containers(project) == [outputs["name"]] and outputs["url"].endswith(f"/{outputs['name']}")
    head = project.cloud.object_store.head(outputs["name"]).headers
    keys = ("X-Container-Read", "X-Container-Meta-Web-Index", "X-Container-Meta-S3-Tag-Team")
    assert [head[key] for key in keys] == [".r:*", "index.html", "web"]
    assert stack.deploy(bucket("Private")).succeeded().actions() == {"Files": "update"}
    assert "X-Container-Read" not in project.cloud.object_store.head(outputs["name"]).headers
    stack.leave_nothing()
    assert containers(project) == []


def seeded(project):
    """What cfn-init will read on the project's one server, and the parts of its user data."""
    [server] = project.all_servers()
    parts = parts_of(project.user_data(server["id"]))
    return json.loads(parts[0].split("\n")[4]), parts


@pytest.mark.parametrize("kind", ["instance", "server"])
def test_metadata_is_for_cfn_init_and_reaches_only_a_new_server(stack, project, kind):
    script = "#!/bin/sh\necho grüß\n"
    native = aws("OS::Nova::Server", image="cirros", flavor="m1.tiny", user_data=script)
    web = instance(UserData={"Fn::Base64": script}) if kind == "instance" else native
    template = cfn(parameters={"Motto": {"Type": "String", "NoEcho": "true"}}, Web=web | {"Metadata": INIT})

    def motto():
        return seeded(project)[0]["AWS::CloudFormation::Init"]["config"]["files"]["/etc/motto"]["content"]

    first = stack.start(
        "stack", ("--diff", "-v"), **stack.inputs(template), parameters={"Motto": "open\nSEED\nlate"}
    ).finish()
    assert "nlate" not in first.succeeded().printed and "no effect" not in first.printed
    assert motto() == "open\nSEED\nlate" and seeded(project)[1][-1] == script
    assert ("#cloud-config\nuser: ec2-user\n" in seeded(project)[1]) == (kind == "instance")
    second = stack.deploy(template, parameters={"Motto": "closed"}).succeeded()
    assert second.writes == [] and "that it was launched with" in json.dumps(second.returned)
    stack.call("server_replace", server="Web").succeeded()
    assert motto() == "closed"


def test_a_server_with_nothing_for_cfn_init_gets_its_user_data_as_it_is(stack, project):
    def web(metadata, **properties):
        return aws("OS::Nova::Server", image="cirros", flavor="m1.tiny", user_data="plain", **properties) | {
            "Metadata": metadata
        }

    servers = {"Raw": web(INIT, user_data_format="RAW"), "Other": web({"a": 1}), "Wrong": web({"a": ref("Nothing")})}
    made = stack.deploy(cfn(parameters={"Motto": {"Type": "String", "Default": "a"}}, **servers)).succeeded()
    assert [project.user_data(id) for id in ids(project)] == ["plain"] * 3 and made.printed.count("no effect") == 3


def test_mended_metadata_reaches_the_server_of_a_failed_create(stack, project):
    def template(fails):
        check = aws("OS::Heat::TestResource", fail=fails) | {"DependsOn": "Web"}
        return cfn(Web=instance() | {"Metadata": {"fails": fails}}, Check=check)

    stack.deploy(template(True), rollback=False).failed("Check")
    stack.deploy(template(False)).succeeded()
    assert seeded(project)[0] == {"fails": False}


def test_users_and_keys_make_nothing_and_say_so(stack, project):
    words = ["cfn-init --access-key ", ref("Key"), " --secret-key ", att("Key", "SecretAccessKey")]
    made = stack.deploy(
        cfn(
            Policy=aws("OS::Heat::AccessPolicy", AllowedResources=["User"]),
            User=aws("IAM::User", Policies=[ref("Policy")]),
            Key=aws("IAM::AccessKey", UserName=ref("User")),
            outputs={"command": {"Fn::Join": ["", words]}},
        )
    ).succeeded()
    assert made.writes == [] and made.outputs == {"command": "cfn-init --access-key '' --secret-key ''"}
    assert made.printed.count("only serves calls to Heat's API") == 3


def test_a_group_scales_and_rolls_by_its_update_policy(stack, project):
    rolling = {"MaxBatchSize": "1", "MinInstancesInService": "1", "PauseTime": "PT0S"}
    stack.deploy(fleet(rolling=rolling, Tags=pairs(tier="web"))).succeeded()
    listed = stack.call("stack_scale", policy="Up").succeeded().outputs["addresses"]
    ports, old = project.inventory()["ports"], ids(project)
    assert sorted(listed.split(",")) == sorted(port["fixed_ips"][0]["ip_address"] for port in project.ports())
    assert len(old) == 3
    for server in project.all_servers():
        assert {"tier", "metering.groupname", "metering.AutoScalingGroupName"} <= server["metadata"].keys()
    stack.call("stack_scale", group="Group", count=6).failed("max_size is 5")
    newer, active = fleet(launch(ImageId="cirros-next"), rolling, Tags=pairs(tier="web")), []
    with project.watching(lambda: active.append(sum(each["status"] == "ACTIVE" for each in project.all_servers()))):
        rolled = stack.deploy(newer).succeeded()
    assert "3 batches of at most 1" in json.dumps(rolled.returned) and min(active) >= 2
    assert rolled.outputs["addresses"] == listed and project.inventory()["ports"] == ports and not old & ids(project)
    stack.deploy(newer).unchanged()
    stack.leave_nothing()


def test_without_an_update_policy_only_new_members_get_a_new_launch_configuration(stack, project):
    def flavors():
        return sorted(server["flavor"]["original_name"] for server in project.all_servers())

    newer = launch(ImageId="cirros-next", InstanceType="m1.small", UserData="new")
    stack.deploy(fleet()).succeeded()
    old, changed = ids(project), stack.deploy(fleet(newer)).succeeded()
    assert changed.writes == [] and changed.actions() == {"Launch": "replace"}
    assert "keeps the ImageId and InstanceType and UserData that it was launched with" in json.dumps(changed.returned)
    stack.deploy(fleet(newer)).unchanged()
    stack.call("stack_scale", group="Group", count=3).succeeded()
    assert flavors() == ["m1.small", "m1.tiny", "m1.tiny"] and old < ids(project)
    picture = project.picture()
    stack.deploy(fleet(launch(ImageId="broken"), rolling={})).failed("Group/")
    assert project.picture() == picture
    stack.deploy(fleet(newer, rolling={})).succeeded()
    assert flavors() == ["m1.small"] * 3 and not old & ids(project)
    stack.leave_nothing()


def test_an_instance_group_in_hot_takes_after_an_instance(stack, project):
    def template(size):
        def as_hot(each):
            return {"type": each["Type"], "properties": each["Properties"]}

        group = hot.resource(
            "Heat::InstanceGroup", AvailabilityZones=[""], LaunchConfigurationName=hot.ref("like"), Size=size
        )
        like = aws("AutoScaling::LaunchConfiguration", InstanceId=hot.ref("model"))
        return hot.hot(model=as_hot(instance(InstanceType="m1.small")), like=as_hot(like), group=group)

    stack.deploy(template(2)).succeeded()
    assert [server["flavor"]["original_name"] for server in project.all_servers()] == ["m1.small"] * 3
    stack.deploy(template(0)).succeeded()
    assert len(project.all_servers()) == 1


def test_a_group_of_instances_with_volumes_scales(stack, project):
    def only(name):
        return vpc()["Resources"][name]

    member = cfn(Data=only("Data"), Db=instance(Volumes=only("Db")["Properties"]["Volumes"]))
    stack.deploy(hot.hot(all=hot.group(2, {"type": "db.yaml"})), files={"db.yaml": member}, serial=1).succeeded()
    stack.call("stack_scale", group="all", count=1).succeeded()
    assert [len(volume["attachments"]) for volume in project.volumes()] == [1]
    stack.leave_nothing()


def rules(**rule):
    return aws("EC2::SecurityGroup", GroupDescription="-", SecurityGroupIngress=[rule])


MISTAKES = {
    "unknown property 'ImageID'. Did you mean 'ImageId'": cfn(It=instance(ImageID="cirros")),
    "InstanceType is required": cfn(It=instance(InstanceType=None)),
    "property ImageId is wrong: The image 'nothing' was not found": cfn(It=instance(ImageId="nothing")),
    "Tenancy is not supported": cfn(It=instance(Tenancy="dedicated")),
    "Tags must be a list": cfn(It=instance(Tags={"a": "b", "c": "d"})),
    "Tags.Value is required": cfn(It=instance(Tags=[{"Key": "a"}])),
    "Ebs.SnapshotId is required": cfn(It=instance(BlockDeviceMappings=[{"DeviceName": "vdb", "Ebs": {}}])),
    "cannot go with security groups": cfn(It=instance(NetworkInterfaces=["a"], SecurityGroups=["default"])),
    "(UserData stands for user_data)": cfn(It=instance() | {"Metadata": {"large": "x" * 50_000}}),
    "AWS::EC2::Instance has no attribute 'PrivateIP'": cfn({"ip": att("It", "PrivateIP")}, It=instance()),
    "FromPort must be an integer": cfn(It=rules(FromPort="ssh")),
    "property SecurityGroupIngress is 'nowhere'": cfn(It=rules(CidrIp="nowhere")),
    "EIP or AllocationId must be given": cfn(It=aws("EC2::EIPAssociation", InstanceId="a")),
    "Device must be one of": cfn(It=aws("EC2::VolumeAttachment", InstanceId="a", VolumeId="b", Device="/dev/sdb")),
    "cannot be PublicReadWrite": cfn(It=aws("S3::Bucket", AccessControl="PublicReadWrite")),
    "LoginProfile is not supported": cfn(It=aws("IAM::User", LoginProfile={"Password": "a"})),
    "ImageId is required": fleet(launch(ImageId=None)),
    "InstanceId must be a reference": fleet(launch(InstanceId="a")),
    "LaunchConfigurationName must be a reference": fleet(LaunchConfigurationName="Launch"),
    "MinSize must not be greater than MaxSize": fleet(MaxSize=1),
    "LoadBalancerNames is not supported": fleet(LoadBalancerNames=["a"]),
    "takes one subnet": fleet(VPCZoneIdentifier=["a", "b"]),
    "PauseTime must be a duration": fleet(rolling={"PauseTime": "30"}),
    "PauseTime must be at most one hour": fleet(rolling={"PauseTime": "PT61M"}),
}


def test_mistakes_are_told_in_the_words_of_the_template(stack):
    for words, template in MISTAKES.items():
        assert stack.deploy(template).failed(words, "main.yaml, line").writes == []
