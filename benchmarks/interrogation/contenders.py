"""One contender in a process of its own: `python contenders.py NAME TASK.json RESULT.json`.

Each imports what it needs itself, since lm-eval runs in an environment without DiSQ. Those
that answer questions give `seconds` and `tokens` for one layout and for four, and their `answers`.
"""

import json
import os
import resource
import sys
import tempfile
import time
from collections import ChainMap
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path


def timed(work):
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def peak_bytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )


def in_two_parts(prompts, work):
    """A peer does the first layout, then the other three: the sum is its time for four."""
    first, answers = timed(lambda: work(prompts[0]))
    rest, more = timed(lambda: work(prompts[1]))
    return {"seconds": [first, first + rest], "answers": answers + more}


def summary(answer):
    return {"top": [p for _, p in answer.top[:2]], "sums": [answer.p_true, answer.p_false]}


def ours(task):
    """Whole runs through the job system: planning, prompts, database writes and scoring."""
    from disqsite.startup import start_django

    os.environ["DISQ_HOME"] = tempfile.mkdtemp(dir=task["folder"])
    start_django()
    from annotation.banks.services import store_bank_file
    from annotation.platform.endpoints.model_choice import describe_model, model_spec
    from annotation.platform.jobs.foreground import work_here
    from annotation.platform.protocols.selectors import installed_protocol
    from disq import backends
    from disq.banks.selection import Selection
    from disq.questioning.generator import LAYOUTS
    from evaluation.runs.plans import Plan
    from evaluation.runs.services import launch

    bank = store_bank_file(Path(task["bank"]))
    protocol = installed_protocol(task["protocol"], task["wording"] and Path(task["wording"]))
    backend = backends.load(model_spec(describe_model(task["model"], task["dtype"], None)))

    def run(layouts, selection):
        plan = Plan(
            [task["model"]],
            [bank],
            protocol,
            layouts,
            selection=selection,
            dtype=task["dtype"],
            reuse=False,
        )
        runs = launch(None, plan, foreground=True).runs.order_by("pk")
        *_, job = work_here(runs[0].job)
        if job.state != job.State.DONE:
            sys.exit(job.error)
        return runs

    run(["v1"], Selection(limit=1))  # every contender has one short warm-up
    result = {"seconds": [], "tokens": []}
    for layouts in [["v1"]] if task["quick"] else [["v1"], LAYOUTS]:
        backend.engine.forget()
        backend.engine.tokens_computed = 0
        selection = Selection(sample=task["discourses"], seed=task["seed"])
        seconds, runs = timed(lambda: run(layouts, selection))  # noqa: B023
        result["seconds"].append(seconds)
        result["tokens"].append(backend.engine.tokens_computed)
    stored = {
        f"{run.layout} {answer.question_id}": summary(answer.as_record())
        for run in runs
        for answer in run.answers.all()
    }
    return result | {"answers": [stored.get(name) for name in task["names"]]}


def both_rules(task):
    """The back end's time to read the same tokens by each rule. The rules take turns."""
    from disq.backends import ModelSpec, Reading, load

    backend = load(ModelSpec(task["model"], task["dtype"]))
    list(backend.answer(task["prompts"][0][:4], Reading()))
    seconds = {"standard": [0.0, 0.0], "paper": [0.0, 0.0]}
    for index, prompts in enumerate((task["prompts"][0], [*chain(*task["prompts"])])):
        # Below its public method, since `paper` would leave out the chat template.
        encoded = sorted(backend._encode(prompts, Reading()))
        for start in range(0, len(encoded), 60):  # the size of a small run's chunks
            for rule in sorted(seconds, reverse=start % 120 > 0):
                backend.engine.forget()
                answers = backend._first_tokens(encoded[start : start + 60], Reading(rule))
                seconds[rule][index] += timed(partial(list, answers))[0]
    return seconds


def plain_model(task):
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(task["model"], padding_side="left")
    model = AutoModelForCausalLM.from_pretrained(task["model"], dtype=task["dtype"])
    return model.to("cuda" if torch.cuda.is_available() else "cpu"), tokenizer


def tokens_of(tokenizer, prompt, chat):
    if chat and tokenizer.chat_template:
        turn = [{"role": "user", "content": prompt}]
        options = {"add_generation_prompt": True, "enable_thinking": False}
        return tokenizer.apply_chat_template(turn, **options)["input_ids"]
    return tokenizer(prompt.rstrip(" ") if chat else prompt).input_ids


def generate(task):
    """One generate() call for each prompt, reading its 30 likeliest tokens, as the paper did.

    Under `standard` this is less work than DiSQ does, since no word is followed to its end.
    """
    import torch

    from disq.backends.answer_words import read_tokens

    model, tokenizer = plain_model(task)
    encode = partial(tokens_of, tokenizer, chat=task["protocol"] == "standard")

    def answer(prompt):
        tokens = encode(prompt)
        output = model.generate(
            inputs := torch.tensor([tokens], device=model.device),
            attention_mask=torch.ones_like(inputs),
            max_new_tokens=1,
            do_sample=False,
            output_logits=True,
            return_dict_in_generate=True,
            pad_token_id=0,
        )
        chances, ids = (part.tolist() for part in output.logits[0][0].softmax(-1).topk(30))
        texts = [tokenizer.decode([token]) for token in ids]
        found = summary(read_tokens(zip(texts, chances, strict=True), task["protocol"]))
        if task["protocol"] == "standard":
            del found["sums"]
        return found | {"request": [tokens, ids[:2]]}

    answer(task["thinned"][0][0])
    result = in_two_parts(task["thinned"], lambda prompts: [answer(prompt) for prompt in prompts])
    first, rest = (sum(len(encode(prompt)) for prompt in part) for part in task["prompts"])
    return result | {"tokens": [first, first + rest]}


def lm_eval(task):
    """Two one-token choices for each prompt, which lm-eval answers from one pass."""
    import math

    import torch
    from lm_eval.models.huggingface import HFLM

    on_gpu = torch.cuda.is_available()
    harness = HFLM(task["model"], dtype=task["dtype"], device="cuda" if on_gpu else "cpu")

    def answer(prompts):
        # Below its public method, which would tokenise the prompt and the choice otherwise.
        requests = [
            ((prompt, str(choice)), task["requests"][prompt][0], [choice])
            for prompt in prompts
            for choice in task["requests"][prompt][1]
        ]
        chances = [math.exp(p) for p, _ in harness._loglikelihood_tokens(requests, True)]
        return [{"top": chances[index : index + 2]} for index in range(0, len(chances), 2)]

    def trial(size):
        harness.batch_size_per_gpu = size
        return timed(lambda: answer(task["thinned"][1][: max(sizes)]))[0]

    sizes = (16, 64, 256) if on_gpu else (1, 4, 16)
    answer(task["thinned"][0][:1])
    harness.batch_size_per_gpu = best = min(sizes, key=trial)
    return in_two_parts(task["thinned"], answer) | {"note": f"batch size {best}"}


def llama_server(task):
    """Float32 weights, parallel slots and its prompt cache.

    Each slot is asked a stretch of the sorted prompts in order, which suits that cache best.
    """
    import psutil
    import torch

    from disq.backends import Endpoint, ModelSpec, Reading, load
    from tests.support.model_servers import FULL_PRECISION, llama_server

    slots, threads = task["slots"], torch.get_num_threads()
    options = ["--parallel", slots, "--ctx-size", 1024 * slots, *FULL_PRECISION]
    with llama_server(task["folder"], task["model"], threads, options) as url:
        backend = load(ModelSpec(task["model"], endpoint=Endpoint(url, concurrency=1)))

        def in_order(prompts):
            return {prompts[at]: found for at, found in backend.answer(prompts, Reading())}

        def answer(prompts):
            ordered, size = sorted(prompts), -(-len(prompts) // slots)
            stretches = [ordered[at : at + size] for at in range(0, len(ordered), size)]
            with ThreadPoolExecutor(slots) as pool:
                found = ChainMap(*pool.map(in_order, stretches))
            return [{"top": summary(found[p])["top"]} for p in prompts]  # it lists only 20 tokens

        result = in_two_parts(task["prompts"], answer)
        return result | {"memory": psutil.Process().children()[0].memory_info().rss}


def our_judge(task):
    """Reasoned verdicts in a job's chunks. This also runs on the released checkout."""
    import torch

    from disq import backends, judging

    backend = backends.load(backends.ModelSpec(task["model"], task["dtype"]))
    cases, examples = [judging.Case(*case) for case in task["cases"]], judging.load_examples()
    size = task["chunk"][torch.cuda.is_available()]
    backend.generate(["Hello"], 2, chat=True)

    def work():
        chunks = (cases[start : start + size] for start in range(0, len(cases), size))
        judged = (dict(judging.judge(backend, chunk, "reasoned", examples)) for chunk in chunks)
        return [verdicts[at].reasoning for verdicts in judged for at in sorted(verdicts)]

    seconds, replies = timed(work)
    return {"seconds": seconds, "replies": replies}


def batched_generate(task):
    """The judge's prompts in one padded batch."""
    from disq import judging

    model, tokenizer = plain_model(task)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    examples = judging.load_examples()

    def write(prompts, limit):
        rows = [tokens_of(tokenizer, prompt, chat=True) for prompt in prompts]
        inputs = tokenizer.pad({"input_ids": rows}, return_tensors="pt").to(model.device)
        output = model.generate(**inputs, max_new_tokens=limit, do_sample=False)
        replies = output[:, inputs.input_ids.shape[1] :]
        return [text.strip() for text in tokenizer.batch_decode(replies, skip_special_tokens=True)]

    write(["Hello"], 2)
    prompts = [judging.prompt_for(judging.Case(*c), "reasoned", examples) for c in task["cases"]]
    seconds, replies = timed(lambda: write(prompts, judging.REASONING_TOKENS))
    return {"seconds": seconds, "replies": replies}


def machine(task):
    """The best rate of a large matrix product, and what a token and an answer cost the model."""
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

    on_gpu = torch.cuda.is_available()
    size = 8192 if on_gpu else 2048
    matrix = torch.randn(size, size).to("cuda" if on_gpu else "cpu", getattr(torch, task["dtype"]))
    products = [lambda: matrix @ matrix]
    if not on_gpu and torch.backends.mkldnn.is_available() and task["dtype"] == "float32":
        products.append(
            lambda: torch.ops.mkldnn._linear_pointwise(matrix, matrix, None, "none", [], "")
        )
    seconds = min(timed(lambda: work()[0, 0].item())[0] for work in products * 10)  # noqa: B023
    with torch.device("meta"):
        model = AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(task["model"]))
    return {
        "device": torch.cuda.get_device_name()
        if on_gpu
        else f"{torch.get_num_threads()} CPU threads",
        "rate": 2 * size**3 / seconds,
        "per_token": 2 * model.get_decoder().num_parameters(exclude_embeddings=True),
        "per_answer": 2 * model.get_output_embeddings().weight.numel(),
    }


def random_model(task):
    """A Llama of SmolLM2-135M's shape, or of a billion weights on a GPU, with no download."""
    import torch

    from tests.support.tiny_models import tiny_model, tiny_tokenizer

    width, heads, shared, inner, layers = (
        (2048, 32, 8, 8192, 16) if torch.cuda.is_available() else (576, 9, 3, 1536, 30)
    )
    tokenizer = tiny_tokenizer(words=" ".join(task["prompts"][0]))
    tokenizer.save_pretrained(task["model"])
    tiny_model(
        tokenizer,
        hidden_size=width,
        num_attention_heads=heads,
        num_key_value_heads=shared,
        head_dim=64,
        intermediate_size=inner,
        num_hidden_layers=layers,
        initializer_range=0.04,
    ).save_pretrained(task["model"])
    return {}


if __name__ == "__main__":
    name, task_file, result_file = sys.argv[1:]
    result = globals()[name](json.loads(Path(task_file).read_text()))
    Path(result_file).write_text(json.dumps({"memory": peak_bytes()} | result))
