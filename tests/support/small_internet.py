"""Runs shell commands behind the proxy, in a network namespace that holds all that they can reach.

`run_in_small_internet` starts this file as a program in new user, network and mount namespaces.
"""

import asyncio
import json
import os
import ssl
import subprocess
import sys
import tempfile
from pathlib import Path

PUBLIC, OWN, PRIVATE = "93.184.216.34", "93.184.215.1", "192.168.1.20"
HOSTS = f"""
127.0.0.1 localhost loopback.example
{PUBLIC} public.example mixed.example untrusted.example
{PRIVATE} nas.example mixed.example
{OWN} own.example
"""
_SET_UP = f"""
ip link set lo up
ip address add {OWN}/32 dev lo
ip route add local {PUBLIC} dev lo src {OWN}
ip route add local {PRIVATE} dev lo src {OWN}
printf '%s' '{HOSTS}' > hosts; mount --bind hosts /etc/hosts
echo 'multi on' > host.conf; mount --bind host.conf /etc/host.conf
echo 'nameserver 127.0.0.1' > resolv.conf; mount --bind resolv.conf /etc/resolv.conf
exec "$@"
"""


def run_in_small_internet(jobs):
    """Each job has `network` and `command`, and may have `opened` hosts and an `upstream` proxy.

    For each comes back what was printed, the log, and what the servers and that proxy were asked.
    """
    program = ["unshare", "-rnm", "sh", "-ec", _SET_UP, "sh", sys.executable, __file__]
    env = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            program, input=json.dumps(jobs), cwd=folder, env=env, capture_output=True, text=True
        )
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return json.loads(done.stdout)


async def _serve(reader, writer, seen):
    head = (await reader.readuntil(b"\r\n\r\n")).decode()
    method, target, _ = head.split(" ", 2)
    seen.append(f"{writer.get_extra_info('sockname')[0]} {method} {target}")
    start = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n"
    if method == "CONNECT":  # The user's own proxy.
        writer.write(b"HTTP/1.1 418 Upstream\r\n\r\n")
    elif target == "/huge":
        writer.write(start % (80 * 2**20) + bytes(80 * 2**20))
    elif target == "/half":
        writer.write(start % 100 + b"half")
    elif target == "/malformed":
        writer.write(b"what?\r\n\r\n")
    elif target == "/stall":
        await reader.read()
    elif target == "/away":
        writer.write(b"HTTP/1.1 302 Found\r\nLocation: http://nas.example/\r\n\r\n")
    else:
        writer.write(start % 5 + b"hello")
    writer.close()


async def _run(jobs):
    import trustme

    from pytest_openclaw.network import outside
    from pytest_openclaw.network.policy import NetworkPolicy
    from pytest_openclaw.network.proxy import Proxy
    from pytest_openclaw.run.settings import PINNED_VERSION
    from pytest_openclaw.sandbox.local import LocalBackend
    from pytest_openclaw.sandbox.sandbox import Sandbox

    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("public.example", "nas.example").configure_cert(tls)
    authority.cert_pem.write_to_path(roots := Path("roots.pem").absolute())
    os.environ["SSL_CERT_FILE"] = str(roots)
    outside.STALL_SECONDS = 5
    seen = []
    for port, context in [(80, None), (443, tls), (3128, None)]:
        await asyncio.start_server(lambda *ends: _serve(*ends, seen), "0.0.0.0", port, ssl=context)

    class Forwarder:
        def serves(self, host, port):
            return host in job.get("opened", ())

        async def respond(self, request):
            return await traffic.forward(request)

    backend, results = LocalBackend(PINNED_VERSION, print), {}
    for name, job in jobs.items():
        seen.clear()
        os.environ["https_proxy"] = os.environ["http_proxy"] = job.get("upstream", "")
        setting = tuple(job["network"]) if isinstance(job["network"], list) else job["network"]
        traffic = outside.OutsideTraffic(NetworkPolicy.of(setting), [Forwarder()])
        sandbox, proxy = await Sandbox.start(backend, network=False), Proxy(traffic)
        await proxy.attach(sandbox)
        done = await sandbox.run(["sh", "-c", job["command"]], env={"ROOTS": str(roots)})
        await sandbox.close()
        await proxy.close()
        log = traffic.log.model_dump()["entries"]
        results[name] = {"said": done.stdout + done.stderr, "log": log, "seen": seen[:]}
    return results


if __name__ == "__main__":
    sys.path.pop(0)
    print(json.dumps(asyncio.run(_run(json.load(sys.stdin)))))
