"""Serves a store through the AgentFS SDK, for the tests in mod.rs.

Each line of input is a JSON list of an operation and its arguments, and gets one line of JSON
in reply. The store stays open until the input ends. Bytes travel as hexadecimal.
"""

import asyncio
import json
import sys
from dataclasses import asdict
from typing import Any

# The SDK ships no py.typed marker.
from agentfs_sdk import AgentFS, AgentFSOptions  # type: ignore[import-untyped]


async def perform(agent: AgentFS, request: list[Any]) -> object:
    match request:
        case ["write", path, contents]:
            await agent.fs.write_file(path, bytes.fromhex(contents))
        case ["read", path]:
            contents = await agent.fs.read_file(path, encoding=None)
            assert isinstance(contents, bytes)
            return contents.hex()
        case ["list", path]:
            return await agent.fs.readdir(path)
        case ["stat", path]:
            return asdict(await agent.fs.stat(path))
        case ["mkdir", path]:
            await agent.fs.mkdir(path)
        case ["rename", path, to]:
            await agent.fs.rename(path, to)
        case ["remove", path]:
            await agent.fs.rm(path, recursive=True)
        case ["set", key, value]:
            await agent.kv.set(key, value)
        case ["get", key]:
            return await agent.kv.get(key)
        case ["start", name, parameters]:
            return await agent.tools.start(name, parameters)
        case ["succeed", call, result]:
            await agent.tools.success(call, result)
        case ["calls", name]:
            return [asdict(call) for call in await agent.tools.get_by_name(name)]
        case ["totals"]:
            stats = await agent.tools.get_stats()
            return {tool.name: tool.total_calls for tool in stats}
        case _:
            raise ValueError(f"no such request: {request}")
    return None


async def serve(path: str) -> None:
    async with await AgentFS.open(AgentFSOptions(path=path)) as agent:
        for line in sys.stdin:
            print(json.dumps(await perform(agent, json.loads(line))), flush=True)


if __name__ == "__main__":
    asyncio.run(serve(sys.argv[1]))
