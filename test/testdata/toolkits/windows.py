# Makes and destroys X windows without pause, as a browser does while it starts.
import ctypes
import time

xlib = ctypes.CDLL("libX11.so.6")
xlib.XOpenDisplay.restype = ctypes.c_void_p
display = ctypes.c_void_p(xlib.XOpenDisplay(None))
root = xlib.XDefaultRootWindow(display)
while True:
    windows = [xlib.XCreateSimpleWindow(display, root, 0, 0, 1, 1, 0, 0, 0) for _ in range(200)]
    xlib.XSync(display, 0)
    time.sleep(0.002)
    for window in windows:
        xlib.XDestroyWindow(display, window)
