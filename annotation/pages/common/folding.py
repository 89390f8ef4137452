from django import forms


class FoldedForm(forms.Form):
    """A form whose fields in MORE are under "More options", in parts/form.html."""

    MORE: tuple[str, ...] = ()

    def shows_more(self) -> bool:
        """Whether a folded field has an error, or holds a choice other than its own `initial`."""
        return any(
            one.errors or one.field.has_changed(one.field.initial, one.value())
            for one in self
            if one.name in self.MORE
        )
