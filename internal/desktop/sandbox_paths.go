package desktop

// sharedPaths lists everything of the host's that a sandbox sees, read-only: the programs, and the
// settings that hold nothing private.
const sharedPaths = `
	/usr /bin /sbin /lib /lib32 /lib64 /libx32 /var/cache/fontconfig /var/lib/ca-certificates
	/var/lib/libreoffice /etc/alternatives /etc/fonts /etc/ld.so.* /etc/localtime /etc/os-release
	/etc/mime.types /etc/protocols /etc/services /etc/terminfo /etc/ssl/certs /etc/ssl/cert.pem
	/etc/ca-certificates /etc/pki/ca-trust /etc/pki/tls/certs /etc/crypto-policies
	/etc/X11/app-defaults /etc/xdg/openbox /etc/xdg/menus /etc/gtk-[234].0 /etc/java*
	/etc/libreoffice /etc/ImageMagick* /etc/chromium.d /etc/chromium/master_preferences
	/etc/firefox-esr`
