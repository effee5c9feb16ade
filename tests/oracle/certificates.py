"""Certificates for tests of TLS, made by the openssl program."""

import subprocess


def make_certificate(folder, name, signer=None):
    """Writes NAME.key and NAME.pem, which is good for loopback and may sign others."""
    words = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    words += f" -subj /CN={name} -keyout {name}.key -out {name}.pem"
    words += " -addext subjectAltName=DNS:localhost,IP:127.0.0.1"
    words += f" -CA {signer}.pem -CAkey {signer}.key" if signer else ""
    subprocess.run(words.split(), cwd=folder, check=True, capture_output=True)
