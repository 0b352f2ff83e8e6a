"""Telling one visitor from another by network address, for limits. It is never stored."""

from contextlib import suppress
from ipaddress import ip_address, ip_network

from starlette.requests import Request

_INSIDE = "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 127.0.0.0/8 ::1 fc00::/7 fe80::/10"
_PROXIES = [ip_network(network) for network in _INSIDE.split()]


def address(request: Request) -> str:
    """The nearest hop that cannot be a proxy of our own, or nothing if there is no such hop.

    A visitor can put anything at the start of `X-Forwarded-For`, so it is read from the end.
    """
    forwarded = ",".join(request.headers.getlist("x-forwarded-for")).split(",")
    for hop in (request.client.host if request.client else "", *reversed(forwarded)):
        with suppress(ValueError):
            ip = ip_address(hop.strip())
            ip = getattr(ip, "ipv4_mapped", None) or ip
            if not any(ip in network for network in _PROXIES):
                # One IPv6 connection has a whole /64 to choose from.
                return str(ip_network((ip, 64), strict=False) if ip.version == 6 else ip)
    return ""
