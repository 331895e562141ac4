// A model's questions, with their choices.
import { el } from './dom.js';

// questionsOf reads a request, which is in its harness's own form.
function questionsOf({ request, summary, questions: count = 1 }) {
  const asked = request?.input?.questions ?? request?.questions ?? request?.properties?.questions ?? request?.data?.form?.fields;
  if (Array.isArray(asked) && asked.length) {
    return asked.map((q) => ({ text: q.question ?? q.description ?? q.title ?? q.key, options: q.options ?? [], several: q.multiSelect ?? q.multiple }));
  }
  if (Array.isArray(request?.options)) return [{ text: request.title, options: request.options.map((label) => ({ label })) }];
  return Array.from({ length: count }, (_, i) => ({ text: i ? `Answer ${i + 1}` : summary, options: [] }));
}

function questionField({ text, options, several }, name) {
  const own = el('input', { type: 'text', placeholder: options.length ? 'Or your own answer' : 'Your answer', 'aria-label': `Your answer to: ${text}` });
  const inputs = options.map((option) => el('input', { type: several ? 'checkbox' : 'radio', name, value: option.value ?? option.label }));
  const choices = options.map((option, i) => el('label.choice', inputs[i], el('span', el('b', String(option.label ?? option.value)), option.description && el('small', String(option.description)))));
  if (!several) {
    own.addEventListener('input', () => inputs.forEach((input) => (input.checked = false)));
    for (const input of inputs) input.addEventListener('change', () => (own.value = ''));
  }
  return {
    node: el('fieldset', el('legend', String(text)), choices, own),
    answer: () => [...inputs.filter((input) => input.checked), own].map((input) => input.value.trim()).filter(Boolean).join(', '),
  };
}

// questionForm gives the fields of a request, and the part of a verdict that they make.
export function questionForm(approval) {
  const fields = questionsOf(approval).map((question, i) => questionField(question, `${approval.id} ${i}`));
  const verdict = () => {
    const answers = fields.map((field) => field.answer());
    if (answers.includes('')) throw new Error(fields.length > 1 ? 'Each question needs an answer.' : 'Choose or write an answer first.');
    // A request that does not count its questions takes a line for each.
    return answers.length === (approval.questions ?? 1) ? { answers } : { text: answers.join('\n') };
  };
  return { nodes: fields.map((field) => field.node), verdict };
}
