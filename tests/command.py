"""Run the command line in this process."""

import json

from click.testing import CliRunner

from mjgd.cli import main


def run(*arguments, exit_code=0, **options):
    result = CliRunner().invoke(main, [str(a) for a in arguments], prog_name="mjgd", **options)
    assert result.exit_code == exit_code, result.output
    return result


def run_json(*arguments, exit_code=0):
    return json.loads(run(*arguments, "--format", "json", exit_code=exit_code).stdout)
