"""Passwords and TLS certificates: generated once, and kept from run to run."""

import base64
import hashlib
import ipaddress
import secrets
from datetime import UTC, datetime
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from spanpulse.files import write_whole
from spanpulse_provisioning.deployment import Deployment

# A gateway may boot years in the past. An end date would lock every gateway out at once, and protect little,
# since the authority's key is on the front's machine. RFC 5280, 4.1.2.5 gives this date for "never".
_VALID_FROM = datetime(2020, 1, 1, tzinfo=UTC)
_VALID_UNTIL = datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC)
_AUTHORITY = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Spanpulse authority")])
_SERVER = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Spanpulse front")])
_AUTHORITY_KEY = "secrets/authority.key"
_PEM = serialization.Encoding.PEM


def password(deployment: Deployment, username: str) -> str:
    return _secret(deployment.password_file(username), secrets.token_urlsafe(32))


def session_key(deployment: Deployment) -> str:
    return _secret(deployment.console_folder / "session.key", secrets.token_urlsafe(32))


def grafana_header(deployment: Deployment) -> str:
    """The header in which the front names a person. Other users of the machine cannot guess it."""
    return _secret(deployment.folder / "secrets/grafana.header", f"X-Person-{secrets.token_hex(16)}")


def _secret(path: Path, new: str) -> str:
    if not path.exists():
        _keep(path, new.encode())
    return path.read_text().strip()


def password_hash(deployment: Deployment, username: str) -> str:
    """For nginx. The password is 256 random bits, so a slow hash would add nothing."""
    salt = username.encode()
    digest = hashlib.sha1(password(deployment, username).encode() + salt).digest()
    return "{SSHA}" + base64.b64encode(digest + salt).decode()


def authority_certificate(deployment: Deployment) -> bytes:
    """What gateways trust. It vouches for this server alone."""
    path = deployment.folder / "secrets/authority.crt"
    if not path.exists():
        key = _key(deployment, _AUTHORITY_KEY)
        usage = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
        builder = _certificate(_AUTHORITY, key, authority=True).add_extension(usage, True)
        _keep(path, builder.sign(key, hashes.SHA256()).public_bytes(_PEM))
    return path.read_bytes()


def server_certificate(deployment: Deployment) -> bytes:
    """The front's certificate, made anew when the hosts or keys have changed, or it has an end date."""
    path = deployment.folder / "nginx/front.crt"
    names = x509.SubjectAlternativeName([_host_name(host) for host in deployment.hosts])
    key, authority = _key(deployment, "nginx/front.key"), _key(deployment, _AUTHORITY_KEY)
    issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(authority.public_key())
    subject = x509.SubjectKeyIdentifier.from_public_key(key.public_key())
    if not (path.exists() and _still_serves(path.read_bytes(), names, issuer, subject)):
        builder = (
            _certificate(_SERVER, key, authority=False)
            .add_extension(names, False)
            .add_extension(x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.SERVER_AUTH]), False)
            .add_extension(issuer, False)
        )
        _keep(path, builder.sign(authority, hashes.SHA256()).public_bytes(_PEM))
    return path.read_bytes()


def _still_serves(content: bytes, *wanted: x509.ExtensionType) -> bool:
    certificate = x509.load_pem_x509_certificate(content)
    unchanged = set(wanted) <= {extension.value for extension in certificate.extensions}
    return unchanged and certificate.not_valid_after_utc == _VALID_UNTIL


def _certificate(
    subject: x509.Name, key: ec.EllipticCurvePrivateKey, *, authority: bool
) -> x509.CertificateBuilder:
    return (
        x509.CertificateBuilder(_AUTHORITY, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(_VALID_FROM)
        .not_valid_after(_VALID_UNTIL)
        .add_extension(x509.BasicConstraints(authority, 0 if authority else None), True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
    )


def _host_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host.encode("idna").decode())


def _key(deployment: Deployment, name: str) -> ec.EllipticCurvePrivateKey:
    path = deployment.folder / name
    if not path.exists():
        new = ec.generate_private_key(ec.SECP256R1())
        _keep(path, new.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
    key = serialization.load_pem_private_key(path.read_bytes(), None)
    assert isinstance(key, ec.EllipticCurvePrivateKey)
    return key


def _keep(path: Path, content: bytes) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_whole(path, content, private=True)
