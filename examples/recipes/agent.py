"""A tool-calling agent. OPENAI_BASE_URL and OPENAI_API_KEY point it at a Breakwater gateway, and nothing else does."""

import json
import sqlite3
import sys

import openai

database = sqlite3.connect(":memory:")
database.executescript("CREATE TABLE orders (state TEXT); INSERT INTO orders VALUES ('open'), ('open'), ('shipped');")

RUN_SQL = {
    "type": "function",
    "function": {
        "name": "run_sql",
        "description": "Runs one SQLite statement on the table orders (state TEXT).",
        "parameters": {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]},
    },
}


def run_sql(query):
    try:
        return json.dumps(database.execute(query).fetchall())
    except sqlite3.Error as error:
        return str(error)


def answer(question):
    client = openai.OpenAI()
    messages = [{"role": "user", "content": question}]
    while True:
        message = client.chat.completions.create(model="gpt-4o", messages=messages, tools=[RUN_SQL]).choices[0].message
        if not message.tool_calls:
            return message.content
        messages.append(message)
        for call in message.tool_calls:
            result = run_sql(**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


try:
    print(answer(sys.argv[1]))
except openai.APIStatusError as error:
    if error.type != "breakwater_stop":
        raise
    sys.exit(f"{error.code}: {error.body['message']}")
