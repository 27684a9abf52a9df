"""Each wait event's share of the sessions' time under pgbench, by Weft and by sampling pg_stat_activity meanwhile.

The server also counts the CPU time of a system call to its event, where Weft has "none".
To measure another server than Debian's, put the folder of its programs in $WEFT_TEST_POSTGRESQL.
"""

from collections import Counter
from pathlib import Path
from typing import Any

from ..processes import Command, background, execute
from ..runner import Bench
from ..table import Table
from ..twins import postgres, postgres_program

N_CLIENTS = 8
SECONDS = 4
TOLERANCE = 0.05
LEAST_SHOWN = 0.01
NO_EVENT = "none"
SESSIONS = "from pg_stat_activity where application_name = 'pgbench'"
# One backend takes all the samples, since a client's round trips would fall in step with the load.
SAMPLER = f"""
create function pg_temp.sample() returns setof text language plpgsql as $$
begin
  while clock_timestamp() < statement_timestamp() + interval '{SECONDS} s' loop
    perform pg_sleep(0.002 + random() * 0.004), pg_stat_clear_snapshot();
    return query select coalesce(wait_event_type || ': ' || wait_event, '{NO_EVENT}') {SESSIONS};
  end loop;
end $$"""
SCRIPTS = {
    "hot row": "begin;\nupdate c set n=n+1 where id=1;\n\\sleep 2 ms\ncommit;\n",
    "log flush": "insert into log values (1);\n",
}

Shares = dict[str, float]


def _shares(amounts: Counter[str]) -> Shares:
    return {event: amount / amounts.total() for event, amount in amounts.items()}


def _recorded(report: dict[str, Any], pids: set[int]) -> Shares:
    """A backend shows its event until it runs again, so the wait for a CPU after each one counts too."""
    times: Counter[str] = Counter()
    for wait in report["waits"]:
        if wait["tid"] in pids and wait["event"] is not None:
            times[wait["event"]] += wait["total_ns"]
    life_ns = sum(sum(thread["state_ns"].values()) for thread in report["threads"] if thread["tid"] in pids)
    times[NO_EVENT] = life_ns - times.total()
    return _shares(times)


def _compare(bench: Bench, pid: int, socket: Path, script: str) -> tuple[Shares, Shares]:
    psql: Command = [postgres_program("psql"), "-XqAt", "-h", socket, "-U", "postgres"]
    pgbench: Command = [postgres_program("pgbench"), "-n", "-h", socket, "-U", "flusher", "-c", N_CLIENTS, "-T", 60]
    (socket / "sql").write_text(script)

    def sessions() -> set[int]:
        return set(map(int, execute([*psql, "-c", f"select pid {SESSIONS}"], capture=True).split()))

    with (
        bench.folder() as folder,
        background([*pgbench, "-f", socket / "sql", "postgres"], lambda _: len(sessions()) == N_CLIENTS),
    ):
        pids = sessions()
        with bench.weft.attach(pid, folder, None):
            samples = execute([*psql, "-c", SAMPLER, "-c", "select pg_temp.sample()"], capture=True)
        return _recorded(bench.weft.inspect(folder).report, pids), _shares(Counter(samples.splitlines()))


def run(bench: Bench) -> Table:
    table = Table("Load", "Wait event", "Weft", "pg_stat_activity")
    with postgres() as (pid, socket):
        for name, script in SCRIPTS.items():
            recorded, sampled = _compare(bench, pid, socket, script)
            pairs = {event: (recorded.get(event, 0), sampled.get(event, 0)) for event in recorded | sampled}
            for event, pair in sorted(pairs.items(), key=lambda item: -item[1][1]):
                if max(pair) >= LEAST_SHOWN:
                    table.add(name, event, *(f"{share:.1%}" for share in pair))
            worst = max(abs(ours - theirs) for event, (ours, theirs) in pairs.items() if event != NO_EVENT)
            table.at_most(f"{name}: largest difference of an event", worst, TOLERANCE, ".1%")
    return table
