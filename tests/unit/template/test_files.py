"""Files as people save them, and how they become a bundle."""

import base64
import http.server
import json
import shutil
import threading

import pytest
import yaml
from ansible_collections.hearth.openstack.plugins.module_utils._engine.template import limits
from ansible_collections.hearth.openstack.plugins.module_utils._engine.template.bundle import Bundle
from ansible_collections.hearth.openstack.plugins.module_utils._engine.template.gather import bundle_of, gather
from ansible_collections.hearth.openstack.plugins.module_utils._engine.template.loader import dump_yaml

from tests.unit.template.support import Stack, expand, hot, parse_yaml, refusal, value

CLEAN = hot("""
    outputs:
      sign:
        value: |
          Grüße
          {{ name }}
      day: {value: 2031-05-06}
""")
RESULT = {"sign": "Grüße\n{{ name }}\n", "day": "2031-05-06"}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("text", [CLEAN, json.dumps(parse_yaml(CLEAN), indent="\t", ensure_ascii=False)], ids="yj")
def test_every_encoding_gives_the_clean_result(text, encoding, newline):
    assert expand(text.replace("\n", newline).encode(encoding)).outputs == RESULT


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (CLEAN.encode("cp1252"), "line 5: is not valid UTF-8"),
        ("", "is empty"),
        ("- a", "holds a list"),
        (f"```yaml\n{CLEAN}```", "Markdown fence"),
        (hot("a:\xa0b\nc: d"), "Line 2 holds a no-break space"),
        (hot("a:\n\tb: 1"), "not tabs"),
        (hot("a: !!python/object/apply:os.getcwd []"), "line 2: has the YAML tag !!python/object"),
        (hot("a: !Ref b"), "!Ref"),
        (hot("a: {{ b }}"), "Quote text that starts with '{{'"),
        (hot("a: &a [*a]"), "alias"),
        (hot("a: .nan"), "quote it"),
        (hot("a: \x1b"), "line 2: holds a control character"),
        (hot("---\na: 1"), "more than one YAML document"),
        ('{\n"a": 1\n"b": 2}', "line 3: is not valid JSON"),
        ('{"a": "\\ud83d"}', "surrogate"),
        ("$ANSIBLE_VAULT;1.1;AES256\n6162", "Vault"),
    ],
)
def test_an_unreadable_file_is_explained(content, words):
    assert words in refusal(expand, content)


@pytest.mark.parametrize("line", ["'hunter2", "!hunter2", "*hunter2", "[hunter2", "@hunter2", "a: hunter2"])
def test_a_syntax_error_does_not_quote_the_line(line):
    assert "hunter2" not in refusal(expand, hot(), f"parameters:\n  password: {line}\n")


def test_yaml_is_read_as_pyyaml_reads_it_and_sent_as_json():
    text = """
        base: &base {a: 1, b: 0o7, c: 0x1f, d: 1_000, e: 1:30, f: 017, g: 1e3, h: 1.5e+3, i: ~, j: Off, k: !!str 5}
        other: &other {a: 2, z: 3}
        merged: {y: 0, <<: [*base, *other], b: own}
        keys: {1: a, 2.5: b, no: c, null: d, '<<': e}
    """
    assert json.dumps(parse_yaml(text)) == json.dumps(yaml.safe_load(text))
    assert parse_yaml(dump_yaml(parse_yaml(text))) == parse_yaml(text)


@pytest.mark.parametrize(
    "text",
    [
        hot("outputs:\n  o: {value: 1}\n  o: {value: 2}"),
        '{"heat_template_version": "pike",\n"outputs": {\n"o": {"value": 1},\n"o": {"value": 2}}}',
    ],
)
def test_the_last_of_two_keys_counts_with_a_warning(text):
    stack = expand(text)
    assert stack.outputs == {"o": 2}
    assert "line 4: 'o' also stands on line 3" in stack.warnings


PROJECT = {
    "my stack/top.yaml": hot({"resources": {"a": {"type": "parts/é.yaml"}, "b": {"type": "My::Part"}}}),
    "my stack/parts/é.yaml": hot({"resources": {"v": value([{"get_file": "../../logo.png"}, {"get_file": "n"}])}}),
    "my stack/parts/n": "note\r\n",
    "logo.png": b"\x89PNG\xff\x00",
    "site/site.env": "resource_registry: {My::Part: part.template}",
    "site/part.template": hot({"resources": {"v": value({"get_file": "found.sh"})}}),
    "library/found.sh": "found",
}


def gather_project(folder):
    return gather(folder / "my stack/top.yaml", [folder / "site/site.env"], search_path=[folder / "library"])


def test_a_bundle_is_whole_and_does_not_depend_on_its_folder(tmp_path):
    write(tmp_path / "here", PROJECT)
    write(tmp_path / "far/away", PROJECT)
    here, away = gather_project(tmp_path / "here"), gather_project(tmp_path / "far/away")
    shutil.rmtree(tmp_path / "here")
    stored = Bundle.from_data(json.loads(json.dumps(here.to_data(), sort_keys=True)))

    assert stored == away
    assert stored.digest() == away.digest() != away.with_parameters({"a": 1}, {}).digest()
    assert Stack(stored).properties == {
        "a/v": {"value": [base64.encodebytes(PROJECT["logo.png"]).decode(), "note\r\n"]},
        "b/v": {"value": "found"},
    }


def test_all_missing_files_are_named_with_their_lines(tmp_path):
    write(tmp_path, {"t.yaml": hot("resources:\n  a: {type: a.yaml}\noutputs:\n  o: {value: {get_file: .}}")})
    message = refusal(gather, tmp_path / "t.yaml", [tmp_path / "absent.env"])
    assert "t.yaml, line 3: cannot read 'a.yaml'" in message
    assert "t.yaml, line 5: cannot read '.': it is not a regular file" in message
    assert "absent.env" in message


def test_the_caller_may_decrypt_what_is_read(tmp_path):
    write(tmp_path, {"t.yaml": CLEAN.encode()[::-1]})
    assert Stack(gather(tmp_path / "t.yaml", read=lambda path: (tmp_path / path).read_bytes()[::-1])).outputs == RESULT


def test_files_keyed_as_heat_stores_them():
    files = {
        "file:///home/ann/a/child.yaml": hot({"resources": {"v": value({"get_file": "file:///home/ann/b/x%20y"})}}),
        "file:///home/ann/b/x%20y": "text",
    }
    bundle = bundle_of(hot({"resources": {"c": {"type": "file:///home/ann/a/child.yaml"}}}), [], files, {}, {})
    assert sorted(bundle.files) == ["a/child.yaml", "b/x y", "template.yaml"]
    assert Stack(bundle).properties == {"c/v": {"value": "text"}}


def test_new_parameters_merge_and_keep_their_order_in_a_store_that_sorts():
    bundle = bundle_of(hot(), [], {}, {"a": 1, "b": {"z": 1, "y": 2}}, {"c": 3}).with_parameters({"c": 4}, {"a": 5})
    stored = Bundle.from_data(json.loads(json.dumps(bundle.to_data(), sort_keys=True)))
    assert (stored.parameters, stored.secret_parameters) == ({"b": {"z": 1, "y": 2}, "c": 4}, {"a": 5})
    assert list(stored.parameters["b"]) == ["z", "y"]


def test_a_shown_bundle_holds_no_hidden_value():
    child = hot({"parameters": {"key": {"type": "string", "hidden": True, "default": "secret-1"}}})
    top = hot("""
        parameters:
          password: {type: string, hidden: true, default: secret-2}  # was secret-3
          token: {type: string}
          size: {type: string, default: visible-1}
        resources:
          c: {type: child.yaml, properties: {key: secret-4}}
    """)
    environment = (
        "parameters: {password: secret-5, token: secret-6, size: visible-2}\nparameter_defaults: {key: secret-7}"
    )
    bundle = bundle_of(top, [environment], {"child.yaml": child}, {"password": "secret-8"}, {"token": "secret-9"})
    text = json.dumps(bundle.shown()) + repr(bundle)
    assert "secret-" not in text
    assert "visible-1" in text and "visible-2" in text


@pytest.fixture
def site():
    pages, done = {}, threading.Event()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            page = pages.get(self.path.partition("?")[0])
            if page == "hang":
                done.wait()
                return
            self.send_response(404 if page is None else 200)
            self.end_headers()
            self.wfile.write((page or "").encode())

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", pages
        done.set()
        server.shutdown()


def reading(reference):
    return hot({"outputs": {"o": {"value": {"get_file": reference}}}})


def test_a_url_finds_its_neighbours_and_keeps_its_signature_to_itself(site):
    url, pages = site
    pages.update({"/a/top.yaml": reading("../note"), "/note": "hello"})
    bundle = gather(f"{url}/a/top.yaml?signature=hunter2")
    assert Stack(bundle).outputs == {"o": "hello"}
    assert "hunter2" not in json.dumps(bundle.to_data()) + refusal(gather, f"{url}/none.yaml?signature=hunter2")


@pytest.mark.parametrize("form", ["{path}", "file://{path}", "local.txt"])
def test_a_template_from_a_url_reads_no_local_file(site, tmp_path, form):
    url, pages = site
    write(tmp_path, {"local.txt": "mine", "top.yaml": hot({"resources": {"r": {"type": f"{url}/far.yaml"}}})})
    pages["/far.yaml"] = reading(form.format(path=tmp_path / "local.txt"))
    assert "cannot read" in refusal(gather, tmp_path / "top.yaml", search_path=[tmp_path])


def test_a_fetch_has_a_deadline_and_a_size_limit(site, monkeypatch):
    url, pages = site
    pages.update({"/slow.yaml": "hang", "/large.yaml": "#" * (limits.FILE_BYTES + 1)})
    assert "larger than the limit" in refusal(gather, f"{url}/large.yaml")
    monkeypatch.setattr(limits, "FETCH_SECONDS", 0.1)
    assert "did not arrive" in refusal(gather, f"{url}/slow.yaml")


def test_a_template_url_may_be_computed_from_parameters(site, tmp_path):
    url, pages = site
    pages["/inner.template"] = json.dumps(
        {
            "AWSTemplateFormatVersion": "2010-09-09",
            "Parameters": {"Size": {"Type": "Number"}},
            "Outputs": {"Echo": {"Value": {"Ref": "Size"}}},
        }
    )
    top = """
        HeatTemplateFormatVersion: 2012-12-12
        Parameters: {Base: {Type: String}}
        Resources:
          Inner:
            Type: AWS::CloudFormation::Stack
            Properties: {TemplateURL: {Fn::Join: [/, [{Ref: Base}, inner.template]]}, Parameters: {Size: '3'}}
        Outputs: {Echo: {Value: {Fn::GetAtt: [Inner, Outputs.Echo]}}}
    """
    write(tmp_path, {"top.yaml": top})
    bundle = gather(tmp_path / "top.yaml", parameters={"Base": url})
    assert Stack(bundle).outputs == {"Echo": 3}
    assert "not among the stack's files" in refusal(Stack, bundle.with_parameters({"Base": f"{url}/v2"}, {}))
