"""`hec fetch`."""

import click

from hec.cli.console import Console, verbose_option
from hec.cli.executor_options import cluster_options
from hec.cluster import Cluster
from hec.model_file import save_model
from hec.output import check_output
from hec_miners.errors import HecError
from hec_miners.model import Model


@click.command("fetch")
@click.argument("job")
@click.option("-o", "--output", metavar="MODEL", help="Save the model here, and do not print it.")
@cluster_options
@verbose_option
def command(job: str, output: str | None, cluster: Cluster, verbose: bool) -> None:
    """Wait for JOB on a cluster and save its model. Ctrl-C leaves the job running."""
    check_output(output, [], ["model"])
    with Console(verbose) as console:
        outcome = cluster.fetch(job, console.report)
        console.outcome(outcome)
    if not isinstance(outcome.result, Model):
        raise HecError(f"job {job} trained no model. Run its command again to get its result.")
    if output is None:
        click.echo(outcome.result.text(), nl=False)
    else:
        save_model(outcome.result, output)
        click.echo(f"Saved the {outcome.result.algorithm} model to {output}.", err=True)
