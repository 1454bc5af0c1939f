"""The `lungseg` command as a user meets it."""

from click.testing import CliRunner

from lungseg.cli.main import main


def run(*arguments):
    """In this process. An exception that a user would see as a traceback fails the test."""
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def refusal(*arguments):
    """The message of a command that must be refused: exit status 2, and one line that says why."""
    outcome = run(*arguments)
    assert outcome.exit_code == 2, outcome.output
    *before, message = outcome.output.splitlines()
    assert message.startswith("Error: ") and not any("Error" in line for line in before), outcome.output
    return message
