"""Real models and real servers for tests and benchmarks. What is missing skips the test."""

import importlib.util
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

from disq.backends import ModelSpec
from disq.backends.local import sources
from disq.errors import DisqError

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# By default llama-server keeps its keys and values in half precision.
FULL_PRECISION = ("--cache-type-k", "f32", "--cache-type-v", "f32", "--flash-attn", "off")


def hub_model(name=SMOL):
    """The name, if that model is in the cache or can be downloaded."""
    try:
        sources.locate(ModelSpec(name))
    except DisqError as error:
        pytest.skip(f"needs a model from the hub: {error}")
    return name


def write_gguf(name, path):
    """Writes a SmolLM2 or SmolLM3 model for llama.cpp, unquantised."""
    gguf = pytest.importorskip("gguf")
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    tokenizer, config = AutoTokenizer.from_pretrained(name), model.config
    writer = gguf.GGUFWriter(path, config.model_type)
    writer.add_file_type(gguf.LlamaFileType.ALL_F32)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])

    tokens = range(len(tokenizer))
    kinds = {
        token: gguf.TokenType.CONTROL if added.special else gguf.TokenType.USER_DEFINED
        for token, added in tokenizer.added_tokens_decoder.items()
    }
    merges = json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("llama-bpe" if config.model_type == "smollm3" else "smollm")
    writer.add_token_list(tokenizer.convert_ids_to_tokens(list(tokens)))
    writer.add_token_types([kinds.get(token, gguf.TokenType.NORMAL) for token in tokens])
    writer.add_token_merges([" ".join(merge) for merge in merges])
    writer.add_eos_token_id(tokenizer.eos_token_id)
    writer.add_add_bos_token(False)
    writer.add_chat_template(tokenizer.chat_template)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for key, weight in model.named_parameters():
        if key.endswith(("q_proj.weight", "k_proj.weight")):
            # llama.cpp rotates neighbouring rows; transformers, the two halves of a head.
            head = config.hidden_size // config.num_attention_heads
            halves = weight.reshape(-1, 2, head // 2, config.hidden_size)
            weight = halves.transpose(1, 2).reshape(weight.shape)
        writer.add_tensor(names.get_name(key, try_suffixes=[".weight"]), weight.detach().numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


@contextmanager
def llama_server(folder, name=SMOL, threads=1, options=()):
    """Yields the URL of a llama-server that gives probabilities. Its files go in the folder."""
    program = shutil.which("llama-server")
    if not program:
        pytest.skip("needs llama.cpp's llama-server on PATH")
    weights = Path(folder) / "model.gguf"
    if not weights.exists():
        write_gguf(hub_model(name) if name == SMOL else name, weights)
    command = [program, "--model", weights, "--alias", name, "--threads", threads]
    with _serve([*command, "--ctx-size", 4096, "--parallel", 1, *options], folder) as url:
        yield url


@contextmanager
def ollama_server(folder):
    """Yields the URL of an Ollama that serves SmolLM2 as `smol`. Its files go in the folder."""
    if not shutil.which("ollama"):
        pytest.skip("needs ollama on PATH")
    write_gguf(hub_model(), Path(folder) / "model.gguf")
    turn = "<|im_start|>user\n{{ .Prompt }}<|im_end|>\n<|im_start|>assistant\n"
    lines = ["FROM ./model.gguf", f'TEMPLATE """{turn}"""', "PARAMETER num_thread 1"]
    (Path(folder) / "Modelfile").write_text("\n".join(lines))
    port = free_port()
    own = {"HOME": str(folder), "OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_NO_CLOUD": "1"}
    own["OLLAMA_CONTEXT_LENGTH"] = "512"  # so that a test can soon fill it
    with _running(["ollama", "serve"], folder, port, "api/version", os.environ | own) as url:
        create = ["ollama", "create", "smol"]
        subprocess.run(create, cwd=folder, env=os.environ | own, check=True, capture_output=True)
        yield url


@contextmanager
def text_only_server(folder, name=SMOL):
    """Yields the URL of `transformers serve`, whose replies carry no probabilities."""
    if not all(importlib.util.find_spec(package) for package in ("fastapi", "uvicorn")):
        pytest.skip("needs fastapi and uvicorn for `transformers serve`")
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", hub_model(name)]
    with _serve([*command, "--device", "cpu", "--dtype", "float32"], folder) as url:
        yield url


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _serve(command, folder):
    port = free_port()
    return _running([*command, "--host", "127.0.0.1", "--port", port], folder, port, "health")


@contextmanager
def _running(command, folder, port, health, env=None):
    log, command = Path(folder) / "server.log", [str(part) for part in command]
    with (
        log.open("w") as output,
        subprocess.Popen(
            command, stdout=output, stderr=output, env=env, start_new_session=True
        ) as server,
    ):
        try:
            deadline = time.monotonic() + 240
            while not _is_up(f"http://127.0.0.1:{port}/{health}"):
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)  # Ollama runs its model in a child


def _is_up(url):
    with suppress(httpx.TransportError):
        return httpx.get(url).is_success
    return False
