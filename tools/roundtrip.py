"""Exchange files with a real Paddle, in both directions, and compare the results.

    python tools/roundtrip.py [--only REGEX] [--vision] [--keep DIR] -- PYTHON [ARGUMENT ...]

`PYTHON ...` starts the Python of a real Paddle. Our side runs at that release's API level.
"""

import argparse
import os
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


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", default="", metavar="REGEX", help="the cases to run")
    parser.add_argument(
        "--vision", action="store_true", help="load every model of paddle.vision that it exports"
    )
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the files that Paddle writes here")
    parser.add_argument("python", nargs="+", help="the command for the Python of a real Paddle")
    args = parser.parse_args(argv)
    environment = os.environ | {"PADDLE_COMPAT_ALIAS": "0"}
    asked = subprocess.run([*args.python, "-c", ASK], env=environment, capture_output=True, text=True)
    if asked.returncode:
        parser.error(f"that command doesn't start a real Paddle:\n{asked.stderr[-500:]}")
    release = ".".join(asked.stdout.split()[-1].split(".")[:2])
    theirs = [*args.python, "-W", "ignore", str(SIDE)], environment
    ours = [sys.executable, "-m", "paddle_compat", "run", "--api", release, str(SIDE)], dict(os.environ)
    directions = [(f"Paddle {release} -> here", theirs, ours), (f"here -> Paddle {release}", ours, theirs)]
    failed = False
    for title, writer, reader in directions[: 1 if args.vision else 2]:
        print(title, flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            folder = args.keep if args.keep and writer is theirs else scratch
            for action, (command, env) in (("write", writer), ("read", reader)):
                group = "vision" if args.vision else "formats"
                failed |= bool(
                    subprocess.run([*command, action, str(folder), group, args.only], env=env).returncode
                )
    if args.keep:
        drop_call_stacks(args.keep)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
