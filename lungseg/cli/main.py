"""The `lungseg` command. Commands import the engine only when they run, so that `--help` is instant."""

import errno
import signal
from typing import Any

import click

from lungseg.cli.batch import batch, tabulate
from lungseg.cli.demo import demo
from lungseg.cli.evaluate import evaluate
from lungseg.cli.examples import examples
from lungseg.cli.export import export
from lungseg.cli.finish import finish
from lungseg.cli.rebuild import rebuild
from lungseg.cli.segment import segment
from lungseg.cli.train import train
from lungseg.errors import InputError
from lungseg.threads import thread_count
from lungseg.version import __version__


class Refusal(click.ClickException):
    exit_code = 2


class PlainErrors(click.Group):
    """Exit status 2 for what is refused and 1 for what fails, each with one message. Only a bug shows a traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        # A scheduler's polite kill then clears drafts and unpacked scans away, as Ctrl+C does.
        before = signal.signal(signal.SIGTERM, signal.default_int_handler)
        ctx.call_on_close(lambda: signal.signal(signal.SIGTERM, before))
        try:
            thread_count()  # Refused now; later it could pass for a scan that cannot be read.
            return super().invoke(ctx)
        except InputError as error:
            raise Refusal(str(error)) from None
        except KeyboardInterrupt:
            raise click.ClickException("Interrupted. What was saved before is unharmed.") from None
        except MemoryError:
            raise click.ClickException("Out of memory. Close other programs, or crop the scan to the chest.") from None
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise click.ClickException("The disk is full. Free some space and run the command again.") from None
            raise click.ClickException(str(error)) from None


@click.group(cls=PlainErrors, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="lungseg")
def main() -> None:
    """Segment normal and diseased lungs in chest CT. For research use.

    New here? Try: lungseg demo -o demo-case
    """


main.add_command(batch)
main.add_command(tabulate)
main.add_command(demo)
main.add_command(evaluate)
main.add_command(examples)
main.add_command(export)
main.add_command(finish)
main.add_command(rebuild)
main.add_command(segment)
main.add_command(train)
