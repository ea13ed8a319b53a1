"""With keep_parameters, a new template gets the values that the stack was last given."""

from tests.support.hot import hot, param, port, resource


def template(default="plain", **more):
    parameters = {name: {"type": "string", "default": default} for name in ("a", "b", "c", "d")} | more
    return hot({name: param(name) for name in parameters}, parameters, port=port(name=param("a")))


def test_given_values_are_kept_and_defaults_are_not(stack, project):
    environment = {"parameters": {"b": "from a file"}, "parameter_defaults": {"c": "a file's default"}}
    stack.deploy(template(gone={"type": "string"}), environment, parameters={"a": "given", "gone": "x"}).succeeded()
    wanted = {"a": "given", "b": "from a file", "c": "a file's default", "d": "new"}
    diff = stack.call("stack_diff", **stack.inputs(template("new")), keep_parameters=True).succeeded()
    assert (
        stack.deploy(template("new"), keep_parameters=True, plan_digest=diff.returned["plan_digest"]).outputs == wanted
    )
    assert stack.deploy(template("new"), keep_parameters=True).unchanged().outputs == wanted
    assert [each["name"] for each in project.ports()] == ["given"]

    newer = {"parameters": {"a": "a newer file"}, "parameter_defaults": {"c": "newer"}}
    result = stack.deploy(template("new"), newer, parameters={"b": None}, keep_parameters=True)
    assert result.outputs == {"a": "a newer file", "b": "new", "c": "newer", "d": "new"}
    assert set(stack.deploy(template("new")).outputs.values()) == {"new"}


def test_secrets_stay_secret_and_nested_templates_keep_their_defaults(stack, project):
    inner = hot(parameters={"label": {"type": "string"}}, port=port(name=param("label")))
    outer = hot({"word": param("word")}, {"word": {"type": "string"}}, inner=resource("inner.yaml"))
    files, environment = {"inner.yaml": inner}, {"parameter_defaults": {"label": "nested"}}
    stack.deploy(outer, environment, files, secret_parameters={"word": "open sesame"}, keep_parameters=True).succeeded()
    result = stack.deploy(outer, None, files, keep_parameters=True).unchanged()
    assert result.returned["stack"]["parameters"]["word"] == "******"
    assert "open sesame" not in str(result.returned)
    assert [each["name"] for each in project.ports()] == ["nested"]


def test_values_of_a_run_that_was_rolled_back_are_not_kept(stack, project):
    stack.deploy(template(), parameters={"a": "good"}).succeeded()
    stack.deploy(template(), parameters={"a": "bad"}, finalize=False).succeeded()
    stack.call("stack_rollback").succeeded()
    assert stack.deploy(template(), keep_parameters=True).outputs["a"] == "good"


def test_files_are_compared_with_the_values_of_the_base(stack):
    base = stack.inputs(template())["template"]
    given = {"base_template": base, "base_parameters": {"a": "given"}, **stack.inputs(template())}
    assert stack.call("stack_diff", **given).actions() == {"port": "update"}
    assert stack.call("stack_diff", **given, keep_parameters=True).actions() == {}
