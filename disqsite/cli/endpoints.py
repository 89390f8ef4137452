"""disq endpoint"""

from typing import Annotated

import typer

from disqsite.startup import start_django

app = typer.Typer(help="Manage OpenAI-compatible model servers.", no_args_is_help=True)


@app.command()
def add(
    name: str,
    url: Annotated[str, typer.Argument(help="Such as http://localhost:8080/v1.")],
    key_variable: Annotated[str, typer.Option(help="The variable that holds the key.")] = "",
    azure_version: Annotated[str, typer.Option(help="For Azure only: its api-version.")] = "",
    concurrency: Annotated[int, typer.Option(help="Requests at once, for each worker.")] = 4,
    extra_fields: Annotated[str, typer.Option(help="A JSON object to add to every request.")] = "",
    as_text: Annotated[
        bool, typer.Option("--as-text", help="Read the reply's text, never its probabilities.")
    ] = False,
) -> None:
    """Add an endpoint, or replace all settings of the one of that name."""
    start_django()
    from annotation.models import Endpoint
    from annotation.platform.endpoints.model_choice import find_endpoint
    from annotation.platform.endpoints.services import save_endpoint

    endpoint = find_endpoint(name) or Endpoint(name=name)
    endpoint.url, endpoint.key_variable = url, key_variable
    endpoint.azure_version, endpoint.concurrency = azure_version, concurrency
    endpoint.extra_fields, endpoint.as_text = extra_fields, as_text
    save_endpoint(None, endpoint)
    print(f"Use it with: disq evaluate MODEL --endpoint {name} --bank BANK")


@app.command()
def edit(
    context: typer.Context,
    name: str,
    url: Annotated[str | None, typer.Option(help="Its address.")] = None,
    key_variable: Annotated[str | None, typer.Option(help="The variable with the key.")] = None,
    azure_version: Annotated[str | None, typer.Option(help="Azure's api-version.")] = None,
    concurrency: Annotated[int | None, typer.Option(help="Requests at once.")] = None,
    extra_fields: Annotated[str | None, typer.Option(help="JSON for every request.")] = None,
    as_text: Annotated[bool | None, typer.Option(help="Read the reply's text.")] = None,
) -> None:
    """Change some of an endpoint's settings. A job takes them when it is resumed."""
    start_django()
    from annotation.platform.endpoints.model_choice import stored_endpoint
    from annotation.platform.endpoints.services import edit_endpoint

    given = {setting: value for setting, value in context.params.items() if value is not None}
    endpoint = edit_endpoint(None, stored_endpoint(given.pop("name")), given)
    print(f"Saved {endpoint}. Go on with a job by `disq job resume`, or repeat `disq evaluate`.")


@app.command()
def price(
    name: str,
    model: str,
    input: Annotated[float, typer.Option(help="US dollars for a million input tokens.")],
    output: Annotated[float, typer.Option(help="The same for output, with reasoning.")],
    cached_input: Annotated[
        float | None, typer.Option(help="The same for input that the server had cached.")
    ] = None,
) -> None:
    """Set what one of an endpoint's models costs."""
    start_django()
    from annotation.platform.endpoints.model_choice import stored_endpoint
    from annotation.platform.endpoints.services import set_price

    saved = set_price(None, stored_endpoint(name), model, input, output, cached_input)
    cached = "" if cached_input is None else f" (${cached_input:g} if cached)"
    print(f"{saved}: ${input:g} for a million input tokens{cached}, and ${output:g} for output.")


@app.command()
def remove(
    name: str, yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False
) -> None:
    """Remove an endpoint, and cancel the jobs that ask it. Its runs stay."""
    start_django()
    from annotation.platform.endpoints.model_choice import stored_endpoint
    from annotation.platform.endpoints.services import remove_endpoint

    endpoint = stored_endpoint(name)
    if not yes:
        typer.confirm(f"Remove {endpoint} and its prices?", abort=True, err=True)
    remove_endpoint(None, endpoint)


@app.command("list")
def list_endpoints() -> None:
    """List the endpoints: name, address, key variable, and any prices."""
    start_django()
    from annotation.models import Endpoint

    for endpoint in Endpoint.objects.order_by("name"):
        prices = (f"{one.model} ${one.input:g} ${one.output:g}" for one in endpoint.prices.all())
        print(endpoint.name, endpoint.url, endpoint.key_variable, *prices, sep="\t")
