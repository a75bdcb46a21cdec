"""Writes public.pem, and prints an access token for each of N users of the peers."""

import sys
import time
from pathlib import Path

import jwt
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

key = ec.generate_private_key(ec.SECP256R1())
Path("public.pem").write_bytes(key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo))
for user in range(1, int(sys.argv[1]) + 1):
    claims = {"iss": "peer", "aud": "peer-mcp", "sub": f"u{user}", "gid": user, "exp": time.time() + 86400}
    print(jwt.encode(claims, key, "ES256"))
