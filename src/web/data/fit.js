// "Will it fit?": one box takes a manifest or a model's name, and the verdict is drawn on the map.
import {ask, withQuery} from './api.js';
import {swatch} from './cards.js';
import {h, redraw} from './dom.js';
import {mapPanel} from './map_panel.js';
import {optionMarks, planMarks} from './marks.js';
import {button, failed, notice, panel} from './parts.js';
import {go, place} from './place.js';
import {bestOption, planVerdict, sizeVerdict} from './verdicts.js';
import {counted} from './words.js';

const exampleModels = ['Qwen/Qwen3-8B', 'Qwen/Qwen3-32B'];
const exampleJob = `apiVersion: batch/v1
kind: Job
metadata: {name: train}
spec:
  parallelism: 2
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: trainer
          resources:
            limits: {nvidia.com/gpu: 2}
`;

// A manifest may hold secrets, so it goes neither into the address nor into storage.
const draft = {text: '', mode: '', namespace: '', context: '', concurrency: ''};

/** @type {{sizePath: string, at: Date, answer: import('./api.js').Answer<any>} | null} The last question. */
let asked = null;

// Ollama's names have a colon too, but never a space after it.
const isModelName = () => /^[^\s{[]+$/.test(draft.text.trim());

function sizePathOfPlace() {
  const {model, context, concurrency} = place;
  return model && withQuery('size', {model, 'context-length': context, concurrency});
}

/**
 * @param {string} sizePath Empty for a plan.
 * @param {Promise<import('./api.js').Answer<any>>} pending
 */
async function awaitVerdict(sizePath, pending) {
  const question = {sizePath, at: new Date(), answer: {status: 202}};
  asked = question;
  question.answer = await pending;
  redraw();
  const verdict = document.getElementById('verdict');
  if (verdict && asked === question) verdict.scrollIntoView({block: 'nearest'});
}

function submitDraft() {
  if (!draft.text.trim()) return;
  if (isModelName()) {
    asked = null;
    go({model: draft.text.trim(), context: draft.context, concurrency: draft.concurrency, option: ''});
    return;
  }
  const path = withQuery('plan', {'gpu-mode': draft.mode, namespace: draft.namespace.trim()});
  awaitVerdict('', ask(path, {method: 'POST', body: draft.text}));
  go({model: '', context: '', concurrency: '', option: ''}, place.model ? 'pushState' : 'replaceState');
}

/** A model's name is in the address, so a link or the back button asks too. */
function followModelInAddress() {
  const sizePath = sizePathOfPlace();
  if (sizePath === (asked ? asked.sizePath : '')) return;
  asked = null;
  if (!sizePath) return;
  Object.assign(draft, {text: place.model, context: place.context, concurrency: place.concurrency});
  awaitVerdict(sizePath, ask(sizePath));
}

/** @param {keyof typeof draft} name */
function bound(name) {
  /** @param {{target: HTMLInputElement}} event */
  const oninput = ({target}) => {
    draft[name] = target.value;
    redraw();
  };
  return {id: `fit-${name}`, value: draft[name], oninput};
}

/** @param {string} text */
function tryExample(text) {
  draft.text = text;
  submitDraft();
}

/** @param {string} words @param {import('./dom.js').View} input */
const field = (words, input) => h('label', {key: words}, h('span', {}, words), input);

function questionForm() {
  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => {
    const isOneName = isModelName() && !/(:|^---)$/.test(draft.text.trim());
    if (event.key !== 'Enter' || !(event.ctrlKey || event.metaKey || isOneName)) return;
    event.preventDefault();
    submitDraft();
  };
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    submitDraft();
  };
  return h('form.question', {onsubmit},
    h('textarea', {
      ...bound('text'), rows: isModelName() ? 2 : 9, spellcheck: 'false', onkeydown,
      'aria-label': 'Manifests, or a model\'s name',
      placeholder: 'Paste manifests or a flow file, or type a model\'s name',
    }),
    h('div.fields', {}, isModelName() ? [
      field('Context', h('input', {...bound('context'), type: 'number', min: 1, placeholder: 'the model\'s'})),
      field('Requests', h('input', {...bound('concurrency'), type: 'number', min: 1, placeholder: '1'})),
    ] : [
      field('Namespace', h('input', {...bound('namespace'), placeholder: 'if it names none'})),
      field('GPU mode', h('select', bound('mode'), ['', 'exclusive', 'mix', 'shared', 'dra'].map((mode) =>
        h('option', {value: mode}, mode || 'as written')))),
    ], h('button.primary', {id: 'fit-ask', type: 'submit', disabled: !draft.text.trim()}, 'Check')),
    h('p.examples', {}, 'Try ', button('a Job', () => tryExample(exampleJob)),
      exampleModels.map((name) => button(name.split('/')[1], () => tryExample(name)))));
}

/** @param {Fleet} fleet @returns {{words: Child, marks?: import('./marks.js').Marks, caption?: string}} */
function currentVerdict(fleet) {
  if (!asked) return {words: h('p.faint', {}, 'Nothing is sent to the cluster, and nothing is reserved.')};
  const {document: answer, failure} = asked.answer;
  if (failure) return {words: failed('There is no verdict', failure)};
  if (!answer) return {words: notice('busy', 'Planning', 'On a copy of the cluster as it is now.')};
  if (!asked.sizePath) {
    const marks = planMarks(answer);
    const isYes = answer.verdict === 'fits' || answer.verdict === 'fits-if-packed';
    const caption = `${isYes ? 'Where the pods would go' : 'As far as the plan got'}: ${counted(marks.size, 'node')}`;
    return {words: planVerdict(answer), marks, caption};
  }
  /** @type {SizeDocument} */
  const size = answer;
  const chosen = size.options.find((option) => option.gpu === place.option) || bestOption(size.options);
  const marks = chosen && optionMarks(fleet, chosen);
  const caption = `Where there is room: ${counted(marks ? marks.size : 0, 'node')}`;
  return {words: sizeVerdict(size, chosen), marks, caption};
}

/** @param {Fleet} fleet @returns {PageScreen} */
export function fitScreen(fleet) {
  followModelInAddress();
  const {words, marks, caption} = currentVerdict(fleet);
  const shown = marks && marks.size > 0 ? marks : null;
  return {
    main: mapPanel(fleet, shown, shown && h('p.caption', {}, swatch('free', 'planned'), caption)),
    side: panel('fit', 'Will it fit?', asked && h('span.faint', {}, `as of ${asked.at.toLocaleTimeString()}`),
      questionForm(), h('div', {id: 'verdict'}, words)),
  };
}
