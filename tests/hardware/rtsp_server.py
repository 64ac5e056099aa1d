"""A real RTSP camera on loopback, run by the system's Python. Prints its port.

Given a certificate and its key, it speaks TLS.
"""

import sys

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstRtspServer", "1.0")
from gi.repository import Gio, GLib, Gst, GstRtspServer  # noqa: E402

Gst.init(None)
stream = GstRtspServer.RTSPMediaFactory()
stream.set_launch(
    "( videotestsrc is-live=true ! video/x-raw,format=I420,width=320,height=240,framerate=30/1"
    " ! jpegenc ! rtpjpegpay name=pay0 )"
)
server = GstRtspServer.RTSPServer(address="127.0.0.1", service="0")
server.get_mount_points().add_factory("/door", stream)
if sys.argv[1:]:
    guard = GstRtspServer.RTSPAuth()
    guard.set_tls_certificate(Gio.TlsCertificate.new_from_files(*sys.argv[1:]))
    anyone = GstRtspServer.RTSPToken()
    anyone.set_string("media.factory.role", "anyone")
    guard.set_default_token(anyone)
    may = "anyone, media.factory.access=true, media.factory.construct=true"
    stream.add_role_from_structure(Gst.Structure.new_from_string(may))
    server.set_auth(guard)
server.attach(None)
print(server.get_bound_port(), flush=True)
GLib.MainLoop().run()
