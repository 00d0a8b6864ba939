"""A real model of each provider, and a loopback provider that lists it as the real one does."""

from support.provider import Provider, http_error

MODELS = {
    "openrouter": "minimax/minimax-m2.7",
    "anthropic": "claude-sonnet-5",
    "openai": "gpt-5.5",
    "google": "gemini-3.5-flash",
    "ollama": "qwen3:8b",
}
JUDGES = {"anthropic": "claude-haiku-4-5", "openai": "gpt-5.4-mini", "google": "gemini-3.5-flash"}
SEES = {"input_modalities": ["text", "image"], "modality": "text+image->text"}
OLLAMA_SHOWS = {
    "capabilities": ["completion", "tools", "thinking", "vision"],
    "model_info": {"general.architecture": "qwen3", "qwen3.context_length": 40_960},
}
_CLAUDES = [
    {"id": "claude-sonnet-5", "max_input_tokens": 1_000_000, "max_tokens": 128_000},
    {"id": "claude-haiku-4-5-20251001", "max_input_tokens": 200_000, "max_tokens": 64_000},
]
_GEMINI = {"name": "models/gemini-3.5-flash", "inputTokenLimit": 1_048_576}
_LISTS = {
    "anthropic": ("/v1/models", {"data": _CLAUDES}),
    "openai": ("/v1/models", {"data": [{"id": "gpt-5.5"}, {"id": "gpt-5.4-mini"}]}),
    "google": ("/v1beta/models", {"models": [_GEMINI]}),
    "ollama": ("/api/tags", {"models": [{"name": "qwen3:8b"}]}),
}


def provider_named(name, behaviour=None):
    provider = Provider(name=name)
    provider.add(MODELS[name], behaviour, architecture=SEES)
    if name in _LISTS:
        path, models = _LISTS[name]
        provider.pages = {path: _behind_the_key(models), "/api/show": OLLAMA_SHOWS}
    return provider


def _behind_the_key(page):
    def write(handler):
        lacks_version = (
            handler.server.name == "anthropic" and not handler.headers["anthropic-version"]
        )
        if handler._has_key and not lacks_version:
            handler.send_json(page)
        else:
            http_error(401, "invalid key")(handler)

    return write
