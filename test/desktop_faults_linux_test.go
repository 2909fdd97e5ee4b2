package test

import (
	"testing"
)

// This file tests what a desktop does about a dead bus, and what it stops during a takeover.

func TestTheDesktopOutlastsItsBuses(t *testing.T) {
	t.Parallel()
	_, a := withApplications(t)
	got := a.onDesktop(`const old = await start('featherpad --standalone');
		await find(old, { kind: 'text' });
		const kill = (pattern) => sh('pid=$(pgrep -f "^[^ ]*dbus-daemon.*' + pattern + '"); kill -KILL $pid; tail --pid $pid -s 0.02 -f /dev/null');
		await kill('accessibility.conf');
		await kill('--session');
		while (await codeOf(old.elements()) !== 'no error');
		console.log(await look(old));
		const fresh = await start('zenity --info --text Moored');
		await find(fresh, { title: 'Moored' }); 'found'`, nil)
	contains(t, got, "The accessibility bus ended and was started again", "=> found")
}

func TestATakeoverFreezesWhatWasLeftRunning(t *testing.T) {
	t.Parallel()
	u, a := withApplications(t, "--session", "s")
	// Each loop notes whether it was resumed. The second has got away from its command's supervisor.
	// xev stands for a program that has subscribed to the keys that go to another's window.
	equal(t, a.onDesktop(`const app = await start('mousepad');
		await find(app, { kind: 'text' });
		const loop = (name) => "setsid bash -c 'trap \"touch " + name + "\" CONT; touch " + name + ".ready; while sleep 0.02; do :; done' & ";
		await sh(loop('plain'));
		await sh(loop('escaped') + 'kill -KILL $PPID');
		await sh('xev -id $(xdotool getwindowfocus -f) -event keyboard -event property > keys & ' +
			'until [ -e plain.ready -a -e escaped.ready -a -s keys ]; do xprop -id $(xdotool getwindowfocus -f) -f TEST 8s -set TEST x; sleep 0.05; done');
		'ready'`, nil), "=> ready")

	p := u.person("s")
	p.take()
	contains(t, p.input(`{"kind":"text","text":"hunter2"}`), `200 {"ok":true`)
	p.giveBack("")

	got := a.onDesktop(`await find(await computerUse.getApp('mousepad'), { value: 'hunter2' });
		await sh('until [ -e plain -a -e escaped ]; do sleep 0.05; done; while pgrep -x xev >/dev/null; do sleep 0.05; done; grep -c KeyPress keys')`, nil)
	contains(t, got, "=> 0\n")
}
