import html
import random
import re

import pytest
from ansible_collections.hearth.openstack.plugins.module_utils._engine.plan.steps import QuotaUse
from ansible_collections.hearth.openstack.plugins.module_utils._engine.preview.changes import (
    Change,
    OutputChange,
    Preview,
    PropertyChange,
)
from ansible_collections.hearth.openstack.plugins.module_utils._engine.preview.render_markdown import (
    mermaid,
    render_markdown,
)
from markdown_it import MarkdownIt

PIECES = ["`", "```", "|", "\\", "\n", "\n```\n", "<b>", "[a](b)", "*", "_", "#", '"]', "-->", "%%{", "{{", " ", "&lt;"]


def parsed(preview):
    return MarkdownIt("commonmark").enable("table").parse(render_markdown(preview))


def fence(preview, language):
    return next((token.content for token in parsed(preview) if token.info == language), None)


def preview_of(word):
    change = Change(word, word, "replace", word, True, properties=[PropertyChange(word, word, 1)], keeps=[word])
    return Preview(word, [change], [OutputChange(word, 1, word)], [QuotaUse(word, 1, 2)], notes=[word], digest=word)


def test_plan_has_a_summary_a_table_and_the_digest():
    text = render_markdown(preview_of("web"))
    assert "**Plan: 0 to create, 0 to update, 1 to replace, 0 to delete.**" in text
    assert "| replace | `web` | `web` | **its data is lost** |" in text
    assert "set `plan_digest` to `web`" in text
    assert render_markdown(Preview("shop")) == "### Stack `shop`\n\n**No changes.**\n"


def test_graph_sees_through_groups_and_leaves_out_what_stays():
    workers = [
        Change(f"workers/{n}", "S", "create", group="workers", member=str(n), after=["net", "unchanged"])
        for n in range(1000)
    ]
    changes = [Change("net", "N", "update"), *workers, Change("pool", "P", "update", after=["workers"])]
    assert fence(Preview("shop", changes), "mermaid").splitlines()[:6] == [
        "flowchart LR",
        '  n0["update net"]',
        '  n1["create workers/0, workers/1 and 998 more"]',
        '  n2["update pool"]',
        "  n0 --> n1",
        "  n1 --> n2",
    ]


def test_graph_that_nobody_could_read_is_left_out():
    preview = Preview("shop", [Change(f"r{n}", "T", "create") for n in range(200)])
    assert fence(preview, "mermaid") is None and "r199" in fence(preview, "diff")


@pytest.mark.parametrize("seed", range(40))
def test_text_never_changes_the_structure(seed):
    def structure(preview):
        tokens = [inner for token in parsed(preview) for inner in (token, *(token.children or ()))]
        return [(token.type, token.content if token.type == "text" else token.info) for token in tokens]

    word = "".join(random.Random(seed).choices(PIECES, k=6))
    assert structure(preview_of(word)) == structure(preview_of("plain"))


@pytest.mark.parametrize("label", [*PIECES[:4], *PIECES[6:], "fa:fa-x", "$$x$$", "direction TB", "1. _a_", "ü\x1b"])
def test_label_holds_nothing_that_mermaid_reads(label):
    _, node = mermaid({label: label}, [(label, "unknown")]).splitlines()
    written = re.fullmatch(r'  n0\["((?:[\w ,./()-]|#\d+;)*)"\]', node)[1]
    assert "direction " not in written and "_" not in written
    assert html.unescape(written.replace("#", "&#")) == label.replace("\x1b", "\\u001b")


def test_ordinary_labels_stay_readable():
    assert 'n0["my_net/0<br/>OS::Neutron::Net"]' in mermaid({"a": "my_net/0\nOS::Neutron::Net"}, [])
