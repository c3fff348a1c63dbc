"""A real S3 server. Keys and a region are given, so that nothing asks a metadata address."""

import contextlib
import json
import random
import secrets
import socket
import subprocess

from processes import wait_until

KEY, SECRET = "test" + secrets.token_hex(6), secrets.token_hex(16)
GRPC_OFFSET = 10_000


def free_ports(count):
    """SeaweedFS also takes each port plus 10,000."""
    ports = []
    while len(ports) < count:
        port = random.SystemRandom().randrange(11_000, 20_000)
        try:
            for own in (port, port + GRPC_OFFSET):
                socket.create_server(("127.0.0.1", own)).close()
            ports.append(port)
        except OSError:
            continue
    return ports


@contextlib.contextmanager
def seaweedfs(weed, folder, address="127.0.0.1", host=()):
    """It has the bucket `work`. Yields a client's environment."""
    master, volume, filer, s3 = free_ports(4)
    user = {"name": "test", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
    (folder / "users.json").write_text(json.dumps({"identities": [user]}))
    options = f"""-ip={address} -ip.bind={address} -dir={folder} -master.port={master} -volume.port={volume}
        -filer.port={filer} -s3 -s3.port={s3} -s3.config={folder}/users.json -master.volumeSizeLimitMB=64
        -volume.max=30 -master.telemetry=false -master.raftHashicorp -s3.port.iceberg=0"""
    with (folder / "log").open("w") as log:
        server = subprocess.Popen([*host, weed, "server", *options.split()], cwd=folder, stdout=log, stderr=log)
    try:
        wait_until(lambda: "Start Seaweed S3 API Server" in (folder / "log").read_text(), server, 90, 0.2)
        shell = [*host, weed, "shell", f"-master={address}:{master}", f"-filer={address}:{filer}"]
        subprocess.run(shell, input=b"s3.bucket.create -name work\n", check=True, cwd=folder, timeout=60)
        keys = {"AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET, "AWS_ENDPOINT_URL": f"http://{address}:{s3}"}
        yield keys | {"AWS_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true"}
    finally:
        server.kill()
        server.wait()
