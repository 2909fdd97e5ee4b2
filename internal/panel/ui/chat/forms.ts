// A frame whose sandbox lacks allow-forms fires no submit events, on which the panel's forms depend.

function submit(event: Event, form: HTMLFormElement): void {
  event.preventDefault();
  if (form.reportValidity()) form.dispatchEvent(new Event('submit', { cancelable: true }));
}

/** Fires a form's submit event for a click on its submit button, and for Enter in one of its fields. */
export function submitFormsByScript(): void {
  addEventListener('click', (event) => {
    const button = (event.target as Element).closest('button');
    if (button?.form && button.type === 'submit') submit(event, button.form);
  });
  addEventListener('keydown', (event) => {
    const { target, key, isComposing } = event;
    if (key !== 'Enter' || isComposing || !(target instanceof HTMLInputElement) || target.type === 'file') return;
    if (target.form && !target.form.querySelector('button[type=submit]:disabled')) submit(event, target.form);
  });
}
