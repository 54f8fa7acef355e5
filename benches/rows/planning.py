"""How fast KDS recommends and forecasts."""

from collections.abc import Iterator

import numpy as np

from harness.markdown import number
from harness.servers import regimen_server
from harness.tables import histories_of
from rows.comparison import Bench, Comparison, Figure

# Both a simulator and the demonstration program that was trained on it.
HIV = "hiv"
LIMIT_MS = 50
PLANS, STEPS = 3, 5


def planning(bench: Bench) -> Iterator[Comparison]:
    regimen = bench.regimen
    served = {} if bench.quick else {"model": f"{HIV}={regimen.train(HIV, method='kds')}"}
    histories = histories_of(regimen.sample(HIV, patients=bench.size(200), seed=2))
    with regimen_server(regimen, **served) as server, server.client() as client:
        for patient, (*past, present) in enumerate(histories):
            path = f"/v1/programs/{HIV}/patients/{patient}"
            client.enter(path, past)
            options = client.ask(path, present, "recommendation")["options"]
            plans = [[option["treatment"]] * STEPS for option in options[:PLANS]]
            client.call("POST", f"{path}/forecasts", {"plans": plans}, f"forecast of {PLANS} plans × {STEPS} steps")
        peak_mb = server.peak_mb()
    model = "the demonstration model" if bench.quick else "the paper's size"
    visits = np.mean([len(history) for history in histories])
    for label, times in client.times.items():
        ours = Figure(float(np.percentile(times, 95)), peak_mb)
        notes = f"median {number(client.median_ms(label))} ms; {len(times)} patients with {visits:.0f} visits each"
        yield Comparison(f"p95 of a KDS {label}, {model}", "ms", ours, "the limit", Figure(LIMIT_MS), notes)
