"""DiSQ beside its peers on a seeded sample of whole discourses: both protocols, and judging.

    python -m venv /tmp/peers && /tmp/peers/bin/pip install -r benchmarks/interrogation/peers.txt
    git worktree add /tmp/released 4d20232
    python benchmarks/interrogation/compare.py dataset_TED.json --wording wording.toml \\
        --peers /tmp/peers --released /tmp/released

It needs DiSQ's dev dependencies, and llama-server on PATH for that row: build it for your
processor, since conda-forge's uses only SSE3 outside its large matrix products. Loading a model is
not timed. It fails if the answers disagree. `--model random` needs no download.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from statistics import median

from disq.banks.bank import make_bank
from disq.banks.questionnaire import Questionnaire
from disq.banks.selection import Selection
from disq.questioning.generator import LAYOUTS, Variant
from disq.questioning.protocol import load_protocol
from disq.readers import read_corpus

ROOT = Path(__file__).resolve().parents[2]
CONTENDERS = "benchmarks/interrogation/contenders.py"
RELEASED, GENERATE, LLAMA = "DiSQ as released", "one generate() a prompt", "llama-server"
JUDGE_CHUNK = (4, 32)  # pairs in a job's chunk, on a CPU and on a GPU
COLUMNS = ("Questions/s", "DiSQ's lead", "Tokens computed", "Share of that rate", "Peak memory")
TOLERANCE = 1e-4
HALF_PRECISION_TOLERANCE = 0.05  # also for llama-server, whose cache is in half precision


def absolute(path):
    return Path(path).absolute()


def parse_options():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("bank", type=absolute)
    add("--wording", type=absolute, help="the authors' instruction sentences")
    add("--peers", type=absolute, help="the environment that has lm-eval")
    add("--released", type=absolute, help="a checkout of the released commit")
    add("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="or `random`")
    add("--dtype", default="float32", choices=["float32", "bfloat16", "float16"])
    add("--discourses", type=int, default=30, help="the size of the sample")
    add("--pairs", type=int, default=8, help="how many the judges reason about")
    add("--rounds", type=int, default=2, help="how often DiSQ and generate() take turns")
    add("--slots", type=int, default=4, help="llama-server's parallel slots")
    add("--quick", action="store_true", help="only DiSQ and generate(), in one layout of standard")
    add("--seed", type=int, default=0)
    add(
        "--every",
        type=int,
        default=7,
        metavar="N",
        help="generate() and lm-eval share nothing between prompts, so to save time they "
        "answer only every Nth, and their time is scaled by the prompts' length",
    )
    options = parser.parse_args()
    if Path(options.model).is_dir():
        options.model = str(absolute(options.model))
    return options


def make_task(options, folder, bank, name, checkout=ROOT):
    wording = options.wording if name == "paper" else None
    [file] = checkout.glob(f"disq/*/protocols/{name}.toml")
    protocol = load_protocol(file, wording)
    sample = Selection(sample=options.discourses, seed=options.seed)
    asked = {
        f"{layout} {question.id}": question.prompt
        for layout in LAYOUTS
        for question in Questionnaire.of(bank, protocol, Variant(layout), sample).questions()
    }
    prompts, first = list(asked.values()), len(asked) // len(LAYOUTS)
    parts = [prompts[:first], prompts[first:]]
    return vars(options) | {
        "folder": folder,
        "protocol": name,
        "wording": wording,
        "model": f"{folder}/random" if options.model == "random" else options.model,
        "names": list(asked),
        "prompts": parts,
        "thinned": [part[:: options.every] for part in parts],
    }


def run(name, task, python=sys.executable, checkout=ROOT, contenders=ROOT):
    """Run one of the contenders that a checkout defines, on the DiSQ of a checkout."""
    print(f"Running {name} in {checkout}", file=sys.stderr)
    task_file, result_file = (Path(task["folder"]) / file for file in ("task", "result"))
    task_file.write_text(json.dumps(task, default=str))
    # The benchmark must never write to a real installation's database.
    settings = {
        k: v for k, v in os.environ.items() if not k.startswith(("DISQ_", "DATABASE_", "CELERY_"))
    }
    process = subprocess.run(
        [python, contenders / CONTENDERS, name, task_file, result_file],
        env=settings | {"PYTHONPATH": str(checkout)},
        cwd=checkout,  # Celery imports from here first
        stderr=subprocess.PIPE,
        text=True,
    )
    if process.returncode:
        sys.exit(process.stderr)
    return json.loads(result_file.read_text())


def scaled_to_all(result, task):
    """A peer's result on the thinned prompts, with the time that all of them would take."""
    first, rest = (
        len("".join(part)) / len("".join(thinned))
        for part, thinned in zip(task["prompts"], task["thinned"], strict=True)
    )
    one, four = result["seconds"]
    seconds = [one * first, one * first + (four - one) * rest]
    return result | {"seconds": seconds, "prompts": flat(task["thinned"])}


def flat(parts):
    return [prompt for part in parts for prompt in part]


def as_released(options, task, bank):
    """The release asks the same discourses in its own words, so it has its own count."""
    own = make_task(options, task["folder"], bank, task["protocol"], options.released)
    result = run("ours", own, checkout=options.released, contenders=options.released)
    return result | {"prompts": flat(own["prompts"]), "counts": counts_of(own)}


def counts_of(task):
    return len(task["prompts"][0]), len(task["names"])


def measure(options, task, bank, rounds):
    """The contenders take turns, so that a machine's drift falls on all of them."""
    results = defaultdict(list)
    for _ in range(rounds):
        results["DiSQ"].append(run("ours", task))
        results[GENERATE].append(scaled_to_all(run("generate", task), task))
        if options.released:
            results[RELEASED].append(as_released(options, task, bank))
    for name, turns in results.items():
        print(f"{name}, seconds for one layout:", *(f"{t['seconds'][0]:.1f}" for t in turns))
    peers = {name: median_of(turns) for name, turns in results.items()}
    return peers.pop("DiSQ"), peers


def other_tools(options, task, plain):
    peers = {}
    if options.peers:
        asked = dict(zip(plain["prompts"], (a["request"] for a in plain["answers"]), strict=True))
        result = run("lm_eval", task | {"requests": asked}, options.peers / "bin/python")
        peers[f"lm-eval, {result['note']}"] = scaled_to_all(result, task) | {
            "tokens": plain["tokens"]
        }
    else:
        print("Left out: lm-eval, which needs --peers.")
    if shutil.which("llama-server") and "SmolLM2" in options.model:
        result = run("llama_server", task) | {"prompts": flat(task["prompts"])}
        peers[f"{LLAMA}, {options.slots} slots"] = result
    else:
        print("Left out: llama-server, which must be on PATH, and is set up for SmolLM2 only.")
    return peers


def median_of(results):
    seconds = zip(*(result["seconds"] for result in results), strict=True)
    return results[0] | {"seconds": [median(each) for each in seconds]}


def difference(peer, our_answers):
    """The largest, over the two likeliest tokens and, if the peer has them, the answers' sums."""
    return max(
        abs(theirs - mine)
        for prompt, answer in zip(peer["prompts"], peer["answers"], strict=True)
        for field in answer.keys() & {"top", "sums"}
        for theirs, mine in zip(answer[field], our_answers[prompt][field], strict=True)
        if None not in (theirs, mine)  # a reply that was read as text has no sums
    )


def print_tables(task, ours, peers, machine):
    print("\n{protocol}: {model}, {dtype}, {discourses} discourses, seed {seed}".format(**task))
    print(f"{machine['device']}; a large matrix product: {machine['rate'] / 1e9:,.0f} GFLOP/s")
    if task["every"] > 1:
        print(f"generate() and lm-eval: timed on one prompt in {task['every']}, scaled by length")
    for index, label in enumerate(("One layout", "Four layouts")):
        asked = counts_of(task)[index]
        rows = [[f"{label}, {asked:,} questions", *COLUMNS], ["---"] * (1 + len(COLUMNS))]
        for name, result in {"DiSQ": ours, **peers}.items():
            seconds, tokens, share = result["seconds"][index], "", ""
            count = result["counts"][index] if "counts" in result else asked
            if "tokens" in result:
                computed = result["tokens"][index]
                work = computed * machine["per_token"] + count * machine["per_answer"]
                tokens, share = f"{computed:,}", f"{work / seconds / machine['rate']:.0%}"
            lead = (asked / ours["seconds"][index]) / (count / seconds)
            ratio = "" if result is ours else f"{lead:.2f}×"
            memory = f"{result['memory'] / 1e9:.1f} GB"
            rows.append([name, f"{count / seconds:.1f}", ratio, tokens, share, memory])
        print("", *(f"| {' | '.join(row)} |" for row in rows), sep="\n")
    print()


def agree(task, ours, peers):
    """Print how far each peer's probabilities are from ours, and tell whether all are near."""
    our_answers, near = dict(zip(flat(task["prompts"]), ours["answers"], strict=True)), True
    for name, peer in peers.items():
        if name == RELEASED and peer["prompts"] != list(our_answers):
            continue
        exact = task["dtype"] == "float32" and not name.startswith(LLAMA)
        largest = difference(peer, our_answers)
        near &= largest <= (TOLERANCE if exact else HALF_PRECISION_TOLERANCE)
        print(
            f"{name}: within {largest:.1e} of our probabilities on {len(peer['prompts'])} prompts"
        )
    return near


def compare_quickly(task):
    prompts, thinned = task["prompts"][0], task["thinned"][0]
    ours, plain = run("ours", task), run("generate", task | {"thinned": [thinned, []]})
    scaled = plain["seconds"][0] * len("".join(prompts)) / len("".join(thinned))
    for name, result, seconds in (("DiSQ", ours, ours["seconds"][0]), (GENERATE, plain, scaled)):
        print(
            f"{name}: {len(prompts) / seconds:.2f} questions/s on {len(prompts)}, "
            f"{result['tokens'][0]:,} tokens computed, {result['memory'] / 1e9:.1f} GB"
        )


def compare_rules(task):
    seconds = run("both_rules", task)
    one, four = (a / b for a, b in zip(seconds["standard"], seconds["paper"], strict=True))
    print(
        f"\nFor the same tokens, `standard` takes {one:.2f} times as long as `paper` for one "
        f"layout, and {four:.2f} times for four."
    )


def compare_judges(options, task, bank):
    """Time reasoned verdicts on the first pairs of the commonest sense."""
    cases = [
        (d.sense, d.arg1, d.arg2, pair.event1.text, pair.event2.text)
        for d in bank.discourses
        for pair in d.pairs
    ]
    ((sense, _),) = Counter(case[0] for case in cases).most_common(1)
    cases = [case for case in cases if case[0] == sense][: options.pairs]
    task = task | {"cases": cases, "chunk": JUDGE_CHUNK}
    results = {"DiSQ": (ours := run("our_judge", task))}
    results["batched generate()"] = run("batched_generate", task)
    print(
        f"\nA reply has {len(' '.join(ours['replies']).split()) / len(cases):.0f} words on average"
    )
    print(f"\n| Reasoned judging, {len(cases)} pairs | Seconds a pair | DiSQ's lead | Same reply |")
    print("| --- | --- | --- | --- |")
    for name, result in results.items():
        same = sum(a == b for a, b in zip(ours["replies"], result["replies"], strict=True))
        lead = f"{result['seconds'] / ours['seconds']:.1f}× | {same} of {len(cases)}"
        print(
            f"| {name} | {result['seconds'] / len(cases):.1f} | {'|' if result is ours else lead} |"
        )


def main():
    options, near = parse_options(), True
    bank = make_bank("bank", read_corpus(options.bank).discourses)
    with tempfile.TemporaryDirectory() as folder:
        standard, paper = (make_task(options, folder, bank, name) for name in ("standard", "paper"))
        if options.model == "random":
            run("random_model", standard)
        if options.quick:
            compare_quickly(standard)
            return
        machine = run("machine", standard)
        for task, rounds in ((standard, options.rounds), (paper, 1)):
            ours, peers = measure(options, task, bank, rounds)
            if task is standard:
                peers |= other_tools(options, task, peers[GENERATE])
            print_tables(task, ours, peers, machine)
            near &= agree(task, ours, peers)
        compare_rules(standard)
        compare_judges(options, standard, bank)
    if not near:
        sys.exit("The answers disagree.")


if __name__ == "__main__":
    main()
