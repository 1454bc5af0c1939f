"""What everything but segmenting costs, each as a whole process: python -m Testing.benchmarks.commands."""

import sys
import tempfile
from pathlib import Path

import click

from lungseg.io.read import read_scan
from lungseg.measure.tables import markdown_table
from Testing.benchmarks.processes import COST_COLUMNS, LUNGSEG, Cost, cost_of
from Testing.benchmarks.scans import THICK_SCAN, thin_scan
from Testing.dicom_files import write_series

_ITK_READS = "import SimpleITK as sitk; sitk.ReadImage({})"
_SERIES = "sitk.ImageSeriesReader.GetGDCMSeriesFileNames(sys.argv[1])"


def _python(code, *arguments):
    return [sys.executable, "-c", f"import sys, lungseg; {code}", *arguments]


@click.command()
@click.option("--scan", "name", type=click.Choice(["thin", "3mm"]), default="thin", show_default=True)
@click.option("--repeats", type=click.IntRange(1), default=3, show_default=True)
def main(name, repeats):
    """Time start-up, reading, opening and finishing a case, evaluate and export."""
    scan = thin_scan() if name == "thin" else THICK_SCAN
    with tempfile.TemporaryDirectory() as temporary:
        dicom, case, other, exports = (Path(temporary, part) for part in ("dicom", "case", "other", "exports"))
        loaded = read_scan(scan)
        write_series(dicom, loaded.grid.to_image(loaded.hu))
        exports.mkdir()
        cost_of([*LUNGSEG, "segment", dicom, "-o", case])
        cost_of([*LUNGSEG, "segment", scan, "-o", other, "--method", "region-growing"])
        read = "from lungseg.io.read import read_scan; read_scan(sys.argv[1])"
        commands = {
            "import lungseg": _python(""),
            "lungseg --help": [*LUNGSEG, "--help"],
            "import the engine": _python("lungseg.segment"),
            "read NIfTI": _python(read, scan),
            "read NIfTI, SimpleITK alone": _python(_ITK_READS.format("sys.argv[1]"), scan),
            "read DICOM": _python(read, dicom),
            "read DICOM, SimpleITK alone": _python(_ITK_READS.format(_SERIES), dicom),
            "open a case": _python("lungseg.Review.open(sys.argv[1]).chunks", case),
            "open a case and finish()": _python("lungseg.Review.open(sys.argv[1]).finish()", case),
            "lungseg finish": [*LUNGSEG, "finish", case],
            "lungseg evaluate": [*LUNGSEG, "evaluate", other, "--reference", case],
        }
        for suffix in (".nii.gz", ".seg.nrrd", ".stl", ".dcm"):
            commands[f"lungseg export {suffix}"] = [*LUNGSEG, "export", case, "-o", exports / f"lungs{suffix}"]

        def fresh_run(command):
            for exported in exports.iterdir():
                exported.unlink()
            return cost_of(command)

        rows = [
            [title, *Cost.typical([fresh_run(command) for _ in range(repeats)]).cells()]
            for title, command in commands.items()
        ]
    click.echo(markdown_table([f"On the {name} scan", *COST_COLUMNS], rows))


if __name__ == "__main__":
    main()
