// Runs in a hidden page. It has the service worker look for the runner each second, and so wakes one that was stopped.
setInterval(() => chrome.runtime.sendMessage({ do: 'pulse' }).catch(() => undefined), 1000);
