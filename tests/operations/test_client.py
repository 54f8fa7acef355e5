"""A client that openapi-python-client generates from the served description."""

import subprocess
import sys

from server import API_TOKEN

CONTEXT = dict(age=74, sex="female", tau=310, ptau=30, fdg=1.2, av45=1.3, latest_adas13=24, diagnosis="mci")


def generate_client(server, folder):
    """Leaves the package `generated` in the folder. The generator warns of whatever it drops."""
    description, settings = folder / "openapi.yaml", folder / "settings.yaml"
    description.write_bytes(server.call("GET", "/openapi.yaml").content)
    # By default it formats its output with ruff, and warns if that is not on the path.
    settings.write_text("post_hooks: []")
    command = [sys.executable, "-m", "openapi_python_client", "generate", "--fail-on-warning", "--meta=none"]
    paths = [f"--path={description}", f"--config={settings}", f"--output-path={folder / 'generated'}"]
    subprocess.run(command + paths, check=True)


def test_a_generated_client_completes_the_exchange_in_the_readme(server, tmp_path, monkeypatch):
    generate_client(server, tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    from generated import AuthenticatedClient
    from generated.api.care import get_patient, get_program, patch_visit, recommend
    from generated.models import Ask, AskContext, VisitPatch

    with AuthenticatedClient(server.url, API_TOKEN, httpx_args={"trust_env": False}) as client:

        def ask(context):
            return recommend.sync("alzheimer", "p1", client=client, body=Ask(context=AskContext.from_dict(context)))

        first = ask(CONTEXT)
        given = VisitPatch(treatment="galantamine_32mg", outcome=19)
        patch_visit.sync("alzheimer", "p1", first.visit, client=client, body=given)
        second = ask({"tau": 335, "av45": 1.4, "latest_adas13": 19})
        visits = get_patient.sync("alzheimer", "p1", client=client).visits
        program = get_program.sync("alzheimer", client=client)

    assert (first.visit, second.visit) == (1, 2)
    assert {option.treatment for option in second.options} == set(program.treatments)
    assert [(visit.treatment, visit.outcome) for visit in visits] == [("galantamine_32mg", 19), (None, None)]
    assert visits[0].context.to_dict() == CONTEXT
