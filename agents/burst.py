"""Makes 40 calls at once with one client, which knows nothing of Breakwater, and prints how each ended."""

import asyncio
import sys

client, model = sys.argv[1:]
request = {"model": model, "max_tokens": 5000, "messages": [{"role": "user", "content": "Write an essay."}]}

if client == "openai":
    import openai

    create = openai.AsyncOpenAI().chat.completions.create
elif client == "anthropic":
    import anthropic

    create = anthropic.AsyncAnthropic().messages.create
else:
    import litellm

    litellm.suppress_debug_info = True
    create = litellm.acompletion


async def call(stream):
    try:
        reply = await create(**request, stream=stream)
        if stream:
            async for _ in reply:
                pass
        return "served"
    except Exception as error:
        return "stopped" if "of its cap" in str(error) else repr(error)


async def main():
    print("\n".join(await asyncio.gather(*(call(n % 2 == 1) for n in range(40)))))


asyncio.run(main())
