// What each library's page has. Each sets window.held, which reads its text through the library's own API.
export const query = new URLSearchParams(location.search);
export const host = document.getElementById('host');
export const start = Array.from({ length: Number(query.get('lines') ?? 2) }, (_, i) => `old ${i}`).join('\n');
export const paragraphs = start.replace(/.+/g, '<p>$&</p>').replaceAll('\n', '');
