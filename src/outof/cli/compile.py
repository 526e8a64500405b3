"""`outof compile`."""

import click


@click.command(short_help="Compile every kernel now, so that no job waits.")
def compile() -> None:
    """Compile every kernel now, so that all later jobs run at full speed from their first call.

    Run it once after installing or upgrading, or as a step in building a container image. Without it the
    results are the same, and each kernel is compiled once it has been used enough to repay the wait.

    The kernels are kept beside the package, or in your cache folder if that is read-only. To keep them
    elsewhere, set NUMBA_CACHE_DIR, both now and for later runs.
    """
    from outof.cli.running import running
    from outof.kernels.compiler.catalogue import compile_all
    from outof.wording import printable

    with running() as status:
        status.begin("Compiling")
        compiled, folders = compile_all(status.advance)
        status.close()
        news = (
            f"Compiled {compiled} kernel{'s' * (compiled > 1)}" if compiled else "Nothing was left to compile"
        )
        click.echo(printable(f"{news}. The kernels are in {' and '.join(folders)}"))
