"""Drives an MCP server with the official client, for the tests beside it.

The arguments are the client's mode and the server's command line. Each line of input is a JSON
list of an operation and its arguments, and gets one line of JSON in reply.
"""

import asyncio
import json
import os
import sys
from typing import Any, Literal

from mcp import Client, MCPError, StdioServerParameters
from pydantic import BaseModel


def plain(model: BaseModel) -> object:
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)


async def call(client: Client, name: str, arguments: dict[str, Any]) -> object:
    try:
        return plain(await client.call_tool(name, arguments))
    except MCPError as error:
        return {"protocolError": str(error)}


async def perform(
    client: Client, started: list[asyncio.Task[object]], request: list[Any]
) -> object:
    match request:
        case ["list"]:
            return plain(await client.list_tools())
        case ["call", name, arguments]:
            return await call(client, name, arguments)
        case ["start", name, arguments]:
            started.append(asyncio.create_task(call(client, name, arguments)))
        case ["cancel", index]:
            task = started.pop(index)
            task.cancel()
            await asyncio.wait([task])
        case ["finish"]:
            return [await started.pop(0) for _ in range(len(started))]
        case _:
            raise ValueError(f"no such request: {request}")
    return None


async def drive(mode: Literal["auto", "legacy"], command: list[str]) -> None:
    server = StdioServerParameters(
        command=command[0],
        args=command[1:],
        env={"TAPEBOX_CACHE": os.environ["TAPEBOX_CACHE"]},
        encoding_error_handler="strict",
    )
    started: list[asyncio.Task[object]] = []
    async with Client(server, mode=mode) as client:
        while line := await asyncio.to_thread(sys.stdin.readline):
            reply = await perform(client, started, json.loads(line))
            print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    asyncio.run(drive("legacy" if sys.argv[1] == "legacy" else "auto", sys.argv[2:]))
