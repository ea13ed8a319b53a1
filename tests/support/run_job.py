"""Runs the module call that a JSON file describes, and saves its result as the callback plugin does."""

import json
import os
import sys
from pathlib import Path


def main():
    root = Path(__file__).resolve().parents[2]
    sys.path[:1] = [str(root / ".cache"), str(root)]
    from ansible_collections.hearth.openstack.plugins.module_utils._engine.cloud.pace import Pace
    from ansible_collections.hearth.openstack.plugins.module_utils._engine.run.request import Console

    from tests.support.modules import run_module

    job = json.loads(Path(sys.argv[1]).read_text())
    modes = {"check_mode": "--check" in job["flags"], "diff": "--diff" in job["flags"]}
    result = run_module(
        job["module"], job["options"], console=Console(progress=print), pace=Pace(**job["pace"]), **modes
    )
    Path(os.environ["RESULT_FILE"]).write_text(json.dumps(result))
    sys.exit(2 if result.get("failed") else 0)


if __name__ == "__main__":
    main()
