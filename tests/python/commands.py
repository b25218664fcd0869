"""Runs the command line in this process."""

import shlex

from typer.testing import CliRunner

import truenear as tn
from gallery_files import contents
from truenear.cli import app


def run(arguments, status=0):
    result = CliRunner().invoke(app, shlex.split(arguments), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def stored(path="g.tn"):
    with tn.open(path) as gallery:
        return contents(gallery)
