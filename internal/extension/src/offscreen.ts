// Runs in an offscreen document. Its message each second wakes the service worker if Chrome has
// stopped it, and makes the worker try to connect to the runner.
setInterval(() => chrome.runtime.sendMessage({ do: 'pulse' }).catch(() => undefined), 1000);
