"""Exchange files with a real Paddle, in both directions, and compare the results.

    python tools/roundtrip.py [--only REGEX] [--vision | --functions] [--resume LOG] [--keep DIR] -- PYTHON ...

`PYTHON ...` starts the Python of a real Paddle. Our side runs at that release's API level.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

SIDE = Path(__file__).with_name("roundtrip_side.py")
ASK = "import paddle; assert not hasattr(paddle, 'register_op'), 'not the real Paddle'; print(paddle.__version__)"


def drop_call_stacks(folder: Path) -> None:
    """Paddle records the writer's source paths in each op. Everything else in the files stays as it is."""
    from paddle_compat._formats.schema import program_message

    for file in folder.rglob("*"):
        if file.suffix == ".pdmodel" or (file.name in ("__model__", "model") and file.is_file()):
            message = program_message().FromString(file.read_bytes())
            for attr in (attr for block in message.blocks for op in block.ops for attr in op.attrs):
                if attr.name == "op_callstack":
                    del attr.strings[:]
            file.write_bytes(message.SerializeToString())


def still_to_run(pattern: str, log: Path | None, title: str) -> str:
    """`pattern`, less the cases that have passed in this direction."""
    text = log.read_text() if log and log.exists() else ""
    passed = re.findall(rf"^{re.escape(title)}: ok +(\w+):", text, re.MULTILINE)
    return f"^(?!({'|'.join(passed)})$).*({pattern})"


def run_side(command: list[str], env: dict[str, str], log: Path | None, title: str) -> bool:
    """Returns whether it failed."""
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout or ():
            print(line, end="", flush=True)
            if log and line.startswith(("  ok ", "  FAIL ")):
                with log.open("a") as file:
                    file.write(f"{title}: {line.lstrip()}")
    return process.returncode != 0


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", default="", metavar="REGEX", help="the cases to run")
    group = parser.add_mutually_exclusive_group()
    group.add_argument(
        "--vision", action="store_true", help="load every model of paddle.vision that it exports"
    )
    group.add_argument("--functions", action="store_true", help="exchange a model for each API function")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the files that Paddle writes here")
    parser.add_argument(
        "--resume", type=Path, metavar="LOG", help="add the results to this file, and skip what passed in it"
    )
    parser.add_argument("python", nargs="+", help="the command for the Python of a real Paddle")
    args = parser.parse_args(argv)
    environment = os.environ | {"PADDLE_COMPAT_ALIAS": "0", "GLOG_minloglevel": "2"}
    asked = subprocess.run([*args.python, "-c", ASK], env=environment, capture_output=True, text=True)
    if asked.returncode:
        parser.error(f"that command doesn't start a real Paddle:\n{asked.stderr[-500:]}")
    release = ".".join(asked.stdout.split()[-1].split(".")[:2])
    side = str(SIDE.with_name("roundtrip_functions.py") if args.functions else SIDE)
    theirs = [*args.python, "-W", "ignore", side], environment
    ours = [sys.executable, "-m", "paddle_compat", "run", "--api", release, side], dict(os.environ)
    directions = [(f"Paddle {release} -> here", theirs, ours), (f"here -> Paddle {release}", ours, theirs)]
    failed = False
    for title, writer, reader in directions[: 1 if args.vision else 2]:
        print(title, flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            folder = args.keep if args.keep and writer is theirs else scratch
            cases = ["vision" if args.vision else "formats", still_to_run(args.only, args.resume, title)]
            for action, (command, env) in (("write", writer), ("read", reader)):
                failed |= run_side([*command, action, str(folder), *cases], env, args.resume, title)
    if args.keep:
        drop_call_stacks(args.keep)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
