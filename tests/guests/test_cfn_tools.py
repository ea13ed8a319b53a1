"""The real cfn-init and cfn-signal, with no Heat behind them."""

import json

from tests.support.cfn import att, aws, fleet, launch, ref

INIT = {
    "configSets": {"default": ["write", "copy"]},
    "write": {"files": {"/etc/motto": {"content": ref("Motto"), "mode": "000640"}}},
    "copy": {"commands": {"shout": {"command": "tr a-z A-Z </etc/motto >/etc/shouted && test -s /etc/shouted"}}},
}
SCRIPT = [
    *("#!/bin/sh\n# ", ref("Motto"), "\n/opt/aws/bin/cfn-init -s ", ref("AWS::StackName"), " -r Launch"),
    *(" --access-key ", ref("Key"), " --secret-key ", att("Key", "SecretAccessKey"), " --region ", ref("AWS::Region")),
    *("\n/opt/aws/bin/cfn-signal -e $? -r 'cfn-init has ended' --data \"$(cat /etc/shouted)\" '", ref("Handle"), "'\n"),
]


def test_a_member_is_set_up_by_cfn_init_and_a_roll_waits_for_its_successor(guests, stack, project):
    guests.add_agents()
    config = launch(KeyName=ref("Login"), UserData={"Fn::Base64": {"Fn::Join": ["", SCRIPT]}})
    template = fleet(config | {"Metadata": {"AWS::CloudFormation::Init": INIT}}, rolling={}, MinSize=1)
    template["Parameters"] = {"Motto": {"Type": "String"}}
    template["Resources"] |= {
        "Login": aws("OS::Nova::KeyPair", name="login", public_key=guests.public_key),
        "User": aws("IAM::User"),
        "Key": aws("IAM::AccessKey", UserName=ref("User")),
        "Handle": aws("CloudFormation::WaitConditionHandle"),
        "Ready": aws("CloudFormation::WaitCondition", Handle=ref("Handle"), Timeout=300) | {"DependsOn": "Group"},
    }
    template["Outputs"]["said"] = {"Value": att("Ready", "Data")}

    for motto in ("open late", "closed"):
        outputs = stack.deploy(template, parameters={"Motto": motto}).succeeded().outputs
        [server] = project.all_servers()
        assert json.loads(outputs["said"])[server["id"]] == motto.upper()
        assert guests.run(server["id"], "stat -c %a /etc/motto; hostname -I").split() == ["640", outputs["addresses"]]
    assert guests.public_key.split()[1] in guests.read(server["id"], "/home/ec2-user/.ssh/authorized_keys")
    assert "169.254" not in guests.read(server["id"], "/var/log/cfn-signal.log")

    stack.deploy(template, parameters={"Motto": ""}).failed("Ready", "cfn-init has ended")
    assert [each["id"] for each in project.all_servers()] == [server["id"]]
    stack.leave_nothing()
