"""PgBouncer in transaction mode, in front of a temporary PostgreSQL cluster."""

import shutil
import subprocess
from contextlib import contextmanager

from schemary.testing import free_port
from tests.support.services import eventually, listening, missing

# Round robin gives each statement another session whenever there are several.
_CONFIG = """
[databases]
* = host=127.0.0.1 port={server_port} user=schemary
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
server_round_robin = 1
server_reset_query = DISCARD ALL
server_reset_query_always = {forgetful:d}
"""


@contextmanager
def pgbouncer(postgres, url, *, forgetful=True):
    """Gives `url` as reached through the pooler. If `forgetful`, each session is reset after each transaction."""
    program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
    if not program:
        missing("PgBouncer is not installed. On Debian or Ubuntu: apt-get install pgbouncer")
    port = free_port()
    config = postgres.folder / f"pgbouncer-{port}.ini"
    config.write_text(_CONFIG.format(server_port=postgres.port, port=port, forgetful=forgetful))
    with subprocess.Popen([program, "--quiet", config], **postgres.process_options) as process:
        try:
            eventually(lambda: listening(port), "PgBouncer to start")
            yield url.replace(f":{postgres.port}/", f":{port}/")
        finally:
            process.kill()
