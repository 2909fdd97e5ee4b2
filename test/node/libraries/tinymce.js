import tinymce from 'tinymce';
import 'tinymce/icons/default/icons.js';
import 'tinymce/models/dom/model.js';
import 'tinymce/skins/content/default/content.js';
import 'tinymce/skins/ui/oxide/content.js';
import 'tinymce/skins/ui/oxide/skin.js';
import 'tinymce/themes/silver/theme.js';
import { host, paragraphs } from './setup.js';

host.innerHTML = paragraphs;
const textOf = (block) => (block.textContent ? block.innerText : '').replaceAll('\u00a0', ' ');
tinymce.init({ target: host, license_key: 'gpl', skin_url: 'default', content_css: 'default', promotion: false, placeholder: 'Type here' });
window.held = () => [...tinymce.activeEditor.getBody().children].map(textOf).join('\n');
