"""From a raw corpus to scores, through the REST API alone.

export DISQ_TOKEN=...   # an admin's, from their account page
python examples/whole_job.py http://127.0.0.1:8000 examples/corpus.csv MODEL --verify 10
"""

import argparse
import os
import sys
import time
from pathlib import Path

import httpx

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("server")
parser.add_argument("corpus", type=Path)
parser.add_argument("model", help="the judge, and then the model that is questioned")
parser.add_argument("--endpoint", help="the endpoint that has the model")
parser.add_argument("--verify", type=int, help="wait for two labels on each of so many pairs")
arguments = parser.parse_args()

api = httpx.Client(
    base_url=f"{arguments.server.rstrip('/')}/api/v1/",
    headers={"Authorization": f"Bearer {os.environ['DISQ_TOKEN']}"},
    timeout=600,
)
endpoint = {"endpoint": arguments.endpoint} if arguments.endpoint else {}


def call(method, route, **options):
    reply = api.request(method, route, **options)
    if reply.is_error:
        sys.exit(f"{route}: {reply.json()['error']['message']}")
    return reply.json()


def post(route, **body):
    return call("POST", route, json=body)


def wait_for(job):
    while (state := call("GET", f"jobs/{job}/"))["state"] in ("queued", "running"):
        time.sleep(1)
    if state["state"] != "done":
        sys.exit(f"{state['title']}: {state['state']}. {state['error']}")


def verify(corpus, size):
    made = post("studies/", name=f"{corpus['name']} check", corpus=corpus["id"], size=size)
    study, wanted = made["id"], made["overlap"] * (size + made["counterfactuals"])
    print(
        "Send this to two annotators:", post(f"studies/{study}/invites/", uses=2)["url"], flush=True
    )
    while call("GET", "labels/", params={"study": study, "page_size": 1})["count"] < wanted:
        time.sleep(2)
    for raters in call("GET", f"studies/{study}/agreement/")["pairs"]:
        print(" and ".join(raters["raters"]), "agree on", raters["agreement"])


with arguments.corpus.open("rb") as file:
    corpus = call("POST", "corpora/", data={"name": arguments.corpus.stem}, files={"files": file})
wait_for(post("extractions/", corpus=corpus["id"])["id"])
wait_for(post("judges/", corpus=corpus["id"], model=arguments.model, **endpoint)["id"])
if arguments.verify:
    verify(corpus, arguments.verify)
bank = post("banks/", corpus=corpus["id"])
(run,) = post("experiments/", models=[arguments.model], banks=[bank["id"]], **endpoint)["runs"]
wait_for(run["job"])
report = call("GET", f"runs/{run['id']}/report/")
for name, scores in ({"Overall": report["overall"]} | report["relations"]).items():
    print(f"{name:28}", "no score" if scores["disq"] is None else f"{scores['disq']:.3f}")
for warning in report["warnings"]:
    print("Warning:", warning)
