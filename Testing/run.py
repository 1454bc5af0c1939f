"""Install LungSeg and its test tools in a virtual environment, and run the tests. Other arguments go to pytest."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# highdicom needs a newer pydicom than Slicer 5.10 bundles.
EXTRAS = {None: "dev", "5.10": "test", "5.12": "test,dicom-seg"}


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--slicer", choices=["5.10", "5.12"], help="use the library versions that this Slicer bundles")
    parser.add_argument("--set-up-only", action="store_true", help="install, and run no test")
    options, for_pytest = parser.parse_known_args()

    folder = ROOT / (f".venv-slicer-{options.slicer}" if options.slicer else ".venv")
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    pins = ["--constraint", f"Testing/constraints/slicer-{options.slicer}.txt"] if options.slicer else []
    if not python.exists():
        run(sys.executable, "-m", "venv", folder)
    print(f"Installing LungSeg and its test tools in {folder.name}", flush=True)
    run(python, "-m", "pip", "install", "--quiet", *pins, "--editable", f".[{EXTRAS[options.slicer]}]")
    if not options.set_up_only:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # The workers already use the cores.
        run(python, "-m", "pytest", "--numprocesses=2", "--dist=loadfile", *for_pytest)


def run(*command):
    if status := subprocess.call(command, cwd=ROOT):
        sys.exit(status)


if __name__ == "__main__":
    main()
