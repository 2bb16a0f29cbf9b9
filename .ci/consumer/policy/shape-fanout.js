export default () => ({ kind: "narrow", limits: { "max-children": 0 } });
